input  a: bf16[K, N]
output out: f32[N]
one[k] = bf16(2)
out[j] = sum(f32(a[k, j]) * f32(one[k]) for k in 0..K)
