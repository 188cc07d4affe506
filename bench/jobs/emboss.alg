# Any 5 x 5 filter of a colour picture.
input  img:  u8[H, W, C] pad reflect
input  taps: f32[5, 5]
output out:  u8[H, W, C]

out[y, x, c] = u8(round(sum(taps[r, s] * f32(img[y + r - 2, x + s - 2, c]) for r in 0..5, s in 0..5)))
