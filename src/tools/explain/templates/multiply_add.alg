# Nothing but multiply-adds, in enough separate chains that none has to wait.
const LANES = 96
input  start: f32[T, LANES]
output out: f32[T, LANES]
param  N: index
param  half: f32 = 0.5

out[t, x] = start[t, x]
out[t, x] = fma(out[t, x], half, half) for n in 0..N
