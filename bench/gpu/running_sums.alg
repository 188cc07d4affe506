input  a:   i32[M, N]
output out: i32[M, N]

out[i, j] = a[i, j]
out[i, j] += out[i - 1, j] for i in 1..M
