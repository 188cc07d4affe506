# The expected errors in each read, and where its quality first drops over four bases.
input  quality:  u8[R, L]
output expected: f32[R]
output cut:      i32[R]

expected[r] = sum(pow(10, -f32(quality[r, i]) / 10) for i in 0..L)
cut[r] = min(if sum(i32(quality[r, i + k]) for k in 0..4) < 40 then i32(i) else i32(L) for i in 0..L - 3)
