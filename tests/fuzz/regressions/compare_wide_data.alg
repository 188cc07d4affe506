# Data at the ends of i64 is compared with a variable, and their difference would overflow.
input a: i64[H]
input b: f32[H]
output o: u8[H, W]
output p: u8[H, W]
o[y, x] = u8(a[y] < x) + 2 * u8(i64(b[y]) <= x - 3) + 4 * u8(x == a[y]) + 8 * u8(x < i64(b[y]))
p[y, x] = u8(i64(b[y] * 1e30) < x) + 2 * u8(x + 2 < i64(b[y] * 1e30))
