# How well each feature matches those within four pixels in the next frame.
input  a: f32[C, H, W]
input  b: f32[C, H, W] pad 0
output match: f32[9, 9, H, W]

match[r, s, y, x] = sum(a[c, y, x] * b[c, y + r - 4, x + s - 4] for c in 0..C) / f32(C)
