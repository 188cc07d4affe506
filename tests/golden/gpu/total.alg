input  a:   i32[M, 256]
output out: i32[M]

out[m] = sum(a[m, k] for k in 0..256)
