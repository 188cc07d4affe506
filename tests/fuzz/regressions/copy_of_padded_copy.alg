# The first copy comes to read the second, and must still get the padding.
input a: i32[H, W]
array f: i32[H, W] pad 7
f[y, x] = a[y, x]
output o: i32[H, W]
o[y, x] = f[y // 2 + 1, x + 3] + f[0, y]
