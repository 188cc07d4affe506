input  x:    i32[N] pad 0
input  taps: i32[K]
param  step: i32 = 1
output y:    i32[N]

y[i] = sum(taps[if step == 5 then 7 else k] * x[i * step + k] for k in 0..K)
