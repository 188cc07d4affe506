input  a:   f32[40, 64]
input  w:   f32[64]
output out: f32[40, 64]

out[y, x] = a[y, x] * exp(w[x]) - sum(a[y, c] for c in 0..64) / 64 - max(a[r, x] for r in 0..40)
