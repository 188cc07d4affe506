# The CRC-32 of each packet.
input  packets: u8[P, N]
output crc:     u32[P]
array  table:   u32[256]

table[v] = u32(v)
table[v] = (table[v] >> 1) ^ (if (table[v] & 1) == 1 then 0xedb88320 else 0) for bit in 0..8

state[p] = u32(0xffffffff)
state[p] = table[(state[p] ^ u32(packets[p, i])) & 255] ^ (state[p] >> 8) for i in 0..N
crc[p]   = ~state[p]
