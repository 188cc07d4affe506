input  a:   i32[2, 4]
output out: i32[2, 2]

out[y, x] = a[y, x]
