input  w:   f16[N, K]
input  x:   f16[K]
output out: f16[N]

out[j] = f16(sum(f32(w[j, k]) * f32(x[k]) for k in 0..K))
