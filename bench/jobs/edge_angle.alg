# The strength and direction of each edge, by Scharr's filter.
input  img:      u8[H, W] pad reflect
output strength: f32[H, W]
output angle:    f32[H, W]

const side = [3, 10, 3]
gx[y, x] = sum(side[r + 1] * (f32(img[y + r, x + 1]) - f32(img[y + r, x - 1])) for r in -1..=1)
gy[y, x] = sum(side[s + 1] * (f32(img[y + 1, x + s]) - f32(img[y - 1, x + s])) for s in -1..=1)
strength[y, x] = sqrt(gx[y, x] * gx[y, x] + gy[y, x] * gy[y, x])
angle[y, x]    = { let a = atan2(gy[y, x], gx[y, x]); if a < 0 then a + 2 * pi else a }
