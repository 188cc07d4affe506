# The Adler-32 checksum of each block.
input  data: u8[B, N]
output out:  u32[B]

low[b]  = (1 + sum(u64(data[b, i]) for i in 0..N)) % 65521
high[b] = (u64(N) + sum(u64(N - i) * u64(data[b, i]) for i in 0..N)) % 65521
out[b]  = u32(high[b] << 16 | low[b])
