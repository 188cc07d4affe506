# Each term is the largest of its range, so a strip that was one step longer would wrap.
input a: u8[4] pad edge
output rises: i64[4]
output falls: i32[4]
output counts: i64[4]
rises[x] = sum(i64(a[x + k] | 255) for k in 0..700)
falls[x] = sum(-i32(a[x + k] | 255) for k in -5..700 where a[x] != 3)
counts[x] = sum(i64(a[x + k] >= a[3]) for k in 3..700)
