# With H = 0 nothing is needed of these arrays, whose constant bounds are past any memory.
fn whole(a) = 1 % 8
input in0: u32[H, W]
f1@0[y, x] = 1
for level in 1..=2 { f1@level[y, x] = (1 * f1@(level - 1)[1, 1] + 4 * f1@(level - 1)[1, 1] - 2 * f1@(level - 1)[(y * x), y]) }
output out3: f32[16]
out3[x] = 1
out3[x] = whole(i16(f1@2[(x * x), 1])) * whole(f32(f1@2[1, x])) for r4 in reverse(0..H)
