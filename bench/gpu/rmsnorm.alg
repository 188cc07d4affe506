# Adds the residual, and normalises each row.
input  a:    bf16[M, N]
input  skip: bf16[M, N]
input  gain: bf16[N]
output out:  bf16[M, N]

x[i, j]    = f32(a[i, j]) + f32(skip[i, j])
squares[i] = sum(x[i, j] * x[i, j] for j in 0..N)
out[i, j]  = bf16(x[i, j] * (1 / sqrt(squares[i] / f32(N) + 1e-6)) * f32(gain[j]))
