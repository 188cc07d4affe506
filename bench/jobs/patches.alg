# A vision transformer's first layer: each 16 x 16 patch to a vector.
input  img:    f32[3, H, W]
input  w:      f32[D, 3, 16, 16]
input  bias:   f32[D]
output tokens: f32[H // 16, W // 16, D]

tokens[y, x, d] = bias[d] + sum(img[c, 16 * y + r, 16 * x + s] * w[d, c, r, s]
                                for c in 0..3, r in 0..16, s in 0..16)
