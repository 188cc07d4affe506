input  x: i32[N]
output out: i32[N]
require N % 64 == 0

out[i] = x[i // 64 * 64 + 63 - i % 64]
