# A 3 x 3 x 3 convolution of volumes, channels first.
input  a: f32[C, D, H, W] pad 0
input  w: f32[O, C, 3, 3, 3]
output out: f32[O, D, H, W]

out[o, z, y, x] = sum(w[o, c, q, r, s] * a[c, z + q - 1, y + r - 1, x + s - 1]
                      for c in 0..C, q in 0..3, r in 0..3, s in 0..3)
