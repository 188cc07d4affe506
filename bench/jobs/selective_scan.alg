# The recurrence of a state-space layer.
input  x:     f32[T, D]
input  delta: f32[T, D]
input  decay: f32[D, S]
input  b:     f32[T, S]
input  c:     f32[T, S]
output y:     f32[T, D]

h[t, d, s] = delta[t, d] * b[t, s] * x[t, d]
h[t, d, s] += exp(delta[t, d] * decay[d, s]) * h[t - 1, d, s] for t in 1..T
y[t, d] = sum(h[t, d, s] * c[t, s] for s in 0..S)
