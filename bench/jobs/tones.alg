# The power at each of a few frequencies in each frame, by Goertzel's recurrence.
input  frame: f32[F, N]
input  turn:  f32[K]
output power: f32[F, K]

last[f, k], before[f, k] = (f32(0), f32(0))
last[f, k], before[f, k] = (frame[f, n] + turn[k] * last[f, k] - before[f, k], last[f, k]) for n in 0..N
power[f, k] = pow(last[f, k], 2) + pow(before[f, k], 2) - turn[k] * last[f, k] * before[f, k]
