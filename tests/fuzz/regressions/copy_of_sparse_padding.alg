param far: i32
input in1: f32[H, W] pad 0
f3[y, x], f3b[y, x] = prod((1, (i16(in1[1, ((H - 1 - x) * far)]) * i16(i8(in1[(y % 1), (x // 2 + x % 2 * 2 - 1)])))) for r4 in 0..=x)
output out5: i8[H, W] pad 0
out5[y, x] = i8(clamp(i16(f3b[(x * x), (if x < 4 then x else x + -1)]) * 2, 0, 127))
