# Spectral flux: how much each frame's spectrum rises above the one before.
import "signal.alg"

const SIZE = 1024
const HOP = 256

input  x:    f32[N]
output flux: f32[(N - SIZE) // HOP]

let F = (N - SIZE) // HOP + 1

array frames: f32[F, SIZE]
array zeros:  f32[F, SIZE]
frames[f, i] = x[f * HOP + i] * (0.5 - 0.5 * cos(2 * pi * f32(i) / SIZE))
zeros[f, i]  = 0
re, im = fft(frames, zeros, SIZE)

level[f, k] = sqrt(re[f, k] * re[f, k] + im[f, k] * im[f, k])
flux[f]     = sum(max(level[f + 1, k] - level[f, k], 0) for k in 0..=SIZE // 2)
