# Darkens a picture towards its corners.
input  img: u8[H, W, 3]
output out: u8[H, W, 3]

fade[y, x] = exp(-(pow(f32(x) / f32(W) - 0.5, 2) + pow(f32(y) / f32(H) - 0.5, 2)) * 2)
out[y, x, c] = u8(round(f32(img[y, x, c]) * fade[y, x]))
