# Where a read is masked off, a range that starts at its value is empty, and not undefined.
input a: u8[H, W]
array f: u8[H, W] pad 7
output o: u8[H, W]
output p: u8[H, W]
f[y, x] = sum(u8(r) for r in index(a[y, x] % 4)..3)
o[y, x] = f[y + 1, x]
p[y, x] = f[y, x + 2]
