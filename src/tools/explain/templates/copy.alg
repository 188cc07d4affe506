# Nothing but memory traffic.
input  from: f32[T, N]
output to: f32[T, N]

to[t, x] = from[t, x]
