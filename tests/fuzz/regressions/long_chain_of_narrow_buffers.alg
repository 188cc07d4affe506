# The bounds on the last buffer are found after those on its loads.
input in0: i16[H, W]
f1@0[y, x] = (1 + i64(in0[y, 1]))
for level in 1..=2 { f1@level[y, x] = (f1@(level - 1)[y, x]) }
f2[y, x] = f1@2[1, 1]
f3[y, x] = i16(f1@2[1, x])
output out4: u64[(H), W]
out4[y, x] = (1 - u64(f2[x, x]) * u64(f3[1, x]))
