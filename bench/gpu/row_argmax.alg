input  a:   f32[M, N]
output out: i64[M]

out[i] = i64(argmax(a[i, j] for j in 0..N))
