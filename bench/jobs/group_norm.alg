# Group normalisation, channels first, followed by SiLU.
input  x:      f32[B, C, H, W]
input  gain:   f32[C]
input  bias:   f32[C]
param  groups: i32 = 32
output y:      f32[B, C, H, W]

let size = C // groups
mean[b, g] = sum(x[b, g * size + c, i, j] for c in 0..size, i in 0..H, j in 0..W) / f32(size * H * W)
variance[b, g] = sum(pow(x[b, g * size + c, i, j] - mean[b, g], 2) for c in 0..size, i in 0..H, j in 0..W) / f32(size * H * W)
y[b, c, i, j] = {
  let g = c // size
  let v = (x[b, c, i, j] - mean[b, g]) / sqrt(variance[b, g] + 1e-5) * gain[c] + bias[c]
  v * sigmoid(v)
}
