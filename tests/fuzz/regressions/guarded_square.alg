input in1: f32[H, W]
f3[c, y, x], f3b[c, y, x] = (1, in1[y, 1])
f6[y, x] = f3[1 % 4, y, x]
output out7: i64[W]
out7[x] = (if 0 <= (x * x) < H then i64(f6[(x * x), x // 2]) else 1)
