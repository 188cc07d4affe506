# The box of a copy with padding covers rows of its source that nothing needs.
input in0: i32[H, W]
array f1: i32[H, W] pad 7
f1[y, x] = 1
f4[x] = i64(f1[x, (x // 3 + -3)])
f5[c, y, x] = f4[x]
output out6: i64[W]
out6[x] = f5[1, x, x]
