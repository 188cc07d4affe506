# No proof shows that the tiles that store f's identity are short, but they were cut so.
input a: i16[19, W]
param shift: i32
g0[x] = u64(a[clamp(x // shift, 0, 18), clamp(index(floor(f32(x) * 0.75)), 0, W - 1)])
g1[x] = g0[x + x]
g2[x] = g1[x + x]
f[y, x] = argmax(f32(a[y, r]) * f32(g2[abs(x - 3)]) for r in 0..W)
array h: u64[19, W] pad reflect
h[y, x] = u64(if 0 <= index(floor(f32(y) * 0.75)) < W then u64(f[y, index(floor(f32(y) * 0.75))]) else u64(49)) + (if 0 <= x - 1 < W then u64(f[clamp(y + y, 0, 18), x - 1]) else u64(1))
output o: u64[19, W]
o[y, x] = u64(0)
o[y, y] max= h[y // 2 - 3, index(floor(f32(y) * 0.75))]
