# Shrinks a picture by a whole factor, averaging each block.
input  img:    u8[H, W, C]
param  factor: i32
output small:  u8[H // factor, W // factor, C]

small[y, x, c] = u8(round(sum(f32(img[y * factor + r, x * factor + s, c]) for r in 0..factor, s in 0..factor) / f32(factor * factor)))
