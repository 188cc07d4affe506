input  a:   f32[40, 64]
output out: f32[40, 64]

out[y, x] = a[y, x] - sum(a[y, c] for c in 0..64) / 64 - max(a[r, x] for r in 0..40)
