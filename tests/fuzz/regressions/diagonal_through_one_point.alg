input in0: u16[H, W] pad wrap
array f3: f32[W + 3, W] pad edge
f3[y, x] = f32(in0[x, x])
f3[y, y] += f3[y, y] - f32(in0[y, r]) for r in reverse(0..H)
f5[x] = f3[x, x // 2]
output out: f32[H]
out[x] = f5[3 * x - 2]
