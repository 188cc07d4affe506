# A 3x3 convolution with a bias, in planes.
input  img:  f32[N, C, H, W] pad 0
input  w:    f32[K, C, 3, 3]
input  bias: f32[K]
output out:  f32[N, K, H, W]

out[n, k, y, x] = bias[k] +
  sum(w[k, c, r, s] * img[n, c, y + r - 1, x + s - 1] for c in 0..C, r in 0..3, s in 0..3)
