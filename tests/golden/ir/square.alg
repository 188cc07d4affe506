input  x: f16[N]
output out: f16[N]

out[i] = x[i] * x[i]
