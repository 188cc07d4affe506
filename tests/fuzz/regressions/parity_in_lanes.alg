input in0: i16[H, W]
f1[] = bool(0)
f1[] = (1 == 1)
f1[] ^= (1 % 2 == 0) for r2 in 0..W
output out4: f32[H, W, 3]
out4[c, y, x] = f32(f1[])
