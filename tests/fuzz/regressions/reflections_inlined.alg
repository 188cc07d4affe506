# Reads through two reflecting pads, and through none, still need a box of constant length.
input a: i32[H, W]
array f: i32[H, W] pad reflect
array g: i32[H, W] pad reflect
output o: i32[H, W]
e[y, x] = a[y, clamp(x, 0, W - 1)] * 3
f[y, x] = e[y, x - 1] + e[y, x + 1]
g[y, x] = f[y, x - 2] - f[y, x + 1]
o[y, x] = e[y, x] + g[y, x - 1] * g[y, x + 3]
