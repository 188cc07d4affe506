input  a:   i32[32, 32]
output out: i32[32, 32]

out[j, i] = a[i, j]
