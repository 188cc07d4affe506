# Its masks once kept LLVM 19's code generator busy for ever.
fn whole(a) = 1 % 8
input in0: f32[H, W] pad 0
f1[x] = (in0[x, 1] + in0[(x + -2), x])
array f3b: f32[(H), (W)] pad symmetric
f3[y, x], f3b[y, x] = (1 * i8(1), 1)
f3[y, clamp(r6, 0, (W + 1) - 1) + 0], f3b[y, clamp(r6, 0, (W + 1) - 1) + 0] += (1 * i8(f1[1]), whole(f1[(y + -3)])) for r6 in 0..W
output out7: f32[H, 2, 4]
out7[c, y, x] = whole(f3b[1, 1])
