input  a:   f32[H, W, 3]
array  b:   f32[H, W, 3] pad edge
output out: f32[H, W, 3]

b[y, x, c]   = a[y, x, c]
total[]      = sum(b[y, x, 0] for y in 0..H, x in 0..W)
out[y, x, c] = b[y, x + 1, c] / total[]
