param shift: i32
param far: i32
input in0: i16[H, W, 3]
input in1: i16[H, W, 3]
f2[c, y, x] = in0[1, 1, x]
f3[c, y, x], f3b[c, y, x] = (f2[1, index(f32(y)), c], 1)
output out4: i32[W]
out4[x] = min(i32(f3b[(H - 1 - x) % H, x + 1, clamp((x + -2), 0, 2 - 1)]) * i32(i8(u64(f3[clamp((8 - x), 0, H - 1), x, clamp(x, 0, 2 - 1)]))) for r5 in 0..3 where (x + far > 1))
