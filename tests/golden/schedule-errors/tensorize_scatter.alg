input  a: u8[K, N]
input  b: i8[K]
output out: i32[K, N]
out[i, j] = 0
out[k // 2, j] += i32(a[k, j]) * i32(b[k]) for k in 0..K
