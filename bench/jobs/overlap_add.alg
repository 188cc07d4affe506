# Joins windowed frames into a signal.
input  frames: f32[T, L]
input  window: f32[L]
param  hop:    index
output y:      f32[(T - 1) * hop + L]

y[n] = 0
y[t * hop + j] += frames[t, j] * window[j] for t in 0..T, j in 0..L
