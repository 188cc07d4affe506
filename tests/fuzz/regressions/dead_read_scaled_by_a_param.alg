param shift: i32
param far: i32
f1@0[c, y, x] = 1
for level in 1..=2 { f1@level[c, y, x] = f1@(level - 1)[1, 1, x] }
output out3: u32[H, W]
out3[y, x] = sum((if (r4 + far > 3) then u32(f1@2[r4, 1, (x * shift)]) else u32(f1@2[x, y, 1])) for r4 in 1..W, r5 in 1..2 where (x + far > 6))
