input  a: u8[K, N]
output out: i32[N]
one[k] = i8(1)
out[j] = sum(i32(a[k, j]) * i32(one[k]) for k in 0..K)
