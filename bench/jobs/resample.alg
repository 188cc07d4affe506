# Changes a signal's rate by up / down, with a polyphase filter.
input  x:    f32[N] pad 0
input  h:    f32[T]
param  up:   index
param  down: index
output y:    f32[N * up // down]

y[n] = sum(h[n * down % up + k * up] * x[n * down // up - k] for k in 0..T // up)
