param shift: i32
param far: i32
param edge: index
param brink: i64
fn number(a) = if isnan(a) then 0 else a
fn whole(a) = i32(a) % 8 - 3
input in0: f32[H, W]
input in1: f32[(H), W] pad edge
input in2: u8[(W)]
f3[x] = i16(1)
array f4: f32[(H + 2), (W)] pad symmetric
f4[y, x], f4b[y, x] = (1, x)
f4[y, r6 % (W + 3) + 0], f4b[y, r6 % (W + 3) + 0] = (1, i16(in1[y, (2 * y + r5)])) for r5 in reverse(0..(H + 1)), r6 in 0..8
f4[y, clamp((2 * y + -3), 0, (W + 3) - 1) + 0], f4b[y, clamp((2 * y + -3), 0, (W + 3) - 1) + 0] -= (f32(whole(in1[y, y])), i16(in2[clamp(y, 0, (W + 1) - 1)]) * i16(in0[clamp(r7, 0, H - 1), clamp(r7, 0, W - 1)])) for r7 in 0..6, r8 in 0..8
f9[y, x], f9b[y, x] = argmin(((u8(f4[(2 * y + r10), x]) + u8(bitcast(u32, number(f32(in2[x % (W + 1)]))))), u8(f4[y, (2 * y + r10)]) * u8(f4[y, x])) for r10 in 0..2)
output out12: u32[H, W]
out12[y, x] = sum(u32(abs((u32(i8(f9[min(k, H - 1), min(y, (W + 3) - 1)]))) - (u32(u8(f9[min(x, H - 1), min(k, (W + 3) - 1)]))))) for k in 0..W)
