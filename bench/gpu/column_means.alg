input  a:   f32[M, N]
output out: f32[N]

out[j] = sum(a[i, j] for i in 0..M) / f32(M)
