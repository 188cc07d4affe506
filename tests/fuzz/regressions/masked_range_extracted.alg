fn whole(a) = 1 % 8
input in2: f32[W]
f4[x] = sum(1 for r5 in 0..W, r6 in index(f32(x))..u64(in2[x]))
output out10: f32[(H), W]
out10[y, x] = sum(1 * whole(f4[1]) for r11 in 1..index(f32(x)))
