param shift: i32
input in0: f64[H, W]
input in2: f32[(H), (W + 1), 3] pad edge
f3[y, x] = sum(in2[1, 1, i32(in0[1, r4])] for r4 in 0..shift where (1 >= H))
output out5: bf16[H, H]
out5[y, x] = bf16(f3[y, 1])
