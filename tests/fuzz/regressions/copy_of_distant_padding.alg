param far: i32
fn whole(a) = i32(a) % 8 - 3
input in1: f32[H, 1] pad edge
f3[y, x] = 1 * f32(whole(in1[1, 1]))
f4[c, y, x], f4b[c, y, x] = (1, max(in1[far, x], f3[1, x]))
output out9: f32[H, W, 1]
out9[c, y, x] = { let one = f32(whole(f4b[x, 1, y // 2])); 1 }
