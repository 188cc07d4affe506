input  x:   f32[8, 256]
input  v:   f32[256, 16]
output out: f32[8, 16]

peak[i]      = max(x[i, j] for j in 0..256)
e[i, j]      = exp(x[i, j] - peak[i])
total[i]     = sum(e[i, j] for j in 0..256)
weight[i, j] = e[i, j] / total[i]
out[i, d]    = sum(weight[i, j] * v[j, d] for j in 0..256)
