# Several reads through a reflecting pad need a box of bounded length.
input a: i32[H, W] pad edge
array f: i32[H, W] pad reflect
array g: i32[H, W] pad symmetric
output out: i32[H, W]
f[y, x] = a[y, x] * 2
g[y, x] = a[y, x] + 1
out[y, x] = f[y, x - 1] + f[y, x] + f[y, x + 2] + sum(g[y + r, x // 2] for r in -1..=1) + g[y, x // 2 + 1]
