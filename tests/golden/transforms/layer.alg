input  x: f32[8, 16]
input  w: f32[16, 32]
input  b: f32[32]
output y: f32[8, 32]

y[i, j] = max(sum(x[i, k] * w[k, j] for k in 0..16) + b[j], 0)
