# A 3 by 3 sharpening filter on a photograph.
const k = [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]
input  img: u8[H, W, C] pad reflect
output out: u8[H, W, C]

out[y, x, c] = u8(sum(k[r, s] * f32(img[y + r - 1, x + s - 1, c]) for r in 0..3, s in 0..3))
