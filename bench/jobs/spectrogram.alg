# The power in each window of a sound, by the library's FFT.
import "signal.alg"
const SIZE = 512
const HOP = 128
input  sound: f32[N]
let FRAMES = (N - SIZE) // HOP + 1
output power: f32[FRAMES, SIZE // 2 + 1]
array  frame: f32[FRAMES, SIZE]
array  zero:  f32[FRAMES, SIZE]

frame[f, n] = sound[f * HOP + n] * (0.5 - 0.5 * cos(2 * pi * f32(n) / SIZE))
zero[f, n] = 0
re, im = fft(frame, zero, SIZE)
power[f, k] = re[f, k] * re[f, k] + im[f, k] * im[f, k]
