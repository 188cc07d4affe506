input  a:   f16[B, H, W, C] pad 0
input  w:   f16[3, 3, C]
output out: f16[B, H, W, C]

out[b, y, x, c] = f16(sum(f32(a[b, y + r - 1, x + s - 1, c]) * f32(w[r, s, c]) for r in 0..3, s in 0..3))
