# Batch normalisation in training, channels first, and then ReLU.
input  a:    f32[B, C, H, W]
input  gain: f32[C]
input  bias: f32[C]
output out:  f32[B, C, H, W]

let count = f32(B * H * W)
mean[c]   = sum(a[n, c, y, x] for n in 0..B, y in 0..H, x in 0..W) / count
spread[c] = sum(pow(a[n, c, y, x] - mean[c], 2) for n in 0..B, y in 0..H, x in 0..W) / count
out[n, c, y, x] = max((a[n, c, y, x] - mean[c]) / sqrt(spread[c] + 1e-5) * gain[c] + bias[c], 0)
