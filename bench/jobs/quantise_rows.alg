# Each row in eight bits, with its own scale.
input  a:     f32[M, N]
output q:     i8[M, N]
output scale: f32[M]

scale[i] = max(abs(a[i, j]) for j in 0..N) / 127
q[i, j]  = i8(round(a[i, j] / scale[i]))
