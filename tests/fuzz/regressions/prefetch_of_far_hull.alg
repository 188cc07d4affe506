# The hull of these reads spans billions of rows, and the array a few.
param shift: i32
param far: i32
input in0: f32[H, W] pad 7
f1[x] = [i32(in0[(x + x), (2 * x + 0)]), i32(in0[x, clamp(x + 2, 0, W - 1)])][u8((bool(in0[(x + x), (x // 2 // 2)]) != bool(in0[(x + x), (index(clamp(x + 2, 0, W - 1)) * far)])))]
f1[x] += min(i32(in0[max(x + -3, 0), clamp(x + -3, 0, W - 1)]), i32(in0[(index((x * shift)) * far), (x // 2 // 3)]))
output out2: f32[H, H]
out2[y, x] = (f32(f1[clamp((y + index(u8(u8(f1[clamp(x, 0, W - 1)])) % 3)), 0, W - 1)]) + f32(f1[clamp((x >> 1), 0, W - 1)]))
