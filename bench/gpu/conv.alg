# A padded 3x3 convolution, channels last.
input  a:   f16[B, H, W, CI] pad 0
input  w:   f16[CO, 3, 3, CI]
output out: f16[B, H, W, CO]

acc[b, y, x, c] = sum(f32(a[b, y + r - 1, x + s - 1, i]) * f32(w[c, r, s, i]) for r in 0..3, s in 0..3, i in 0..CI)
out[b, y, x, c] = f16(max(acc[b, y, x, c], 0))
