# Each reflecting pad of a chain keeps the box before it short.
input a: f32[H, W] pad reflect
array f: f32[H, W] pad reflect
array g: f32[H, W] pad reflect
e[y, x] = a[y, x] * 2
f[y, x] = e[y, x - 1] + e[y, x + 1]
g[y, x] = f[y, x - 1] + f[y, x + 1]
output o: f32[H, W]
o[y, x] = g[y, x - 1] + g[y, x + 1]
