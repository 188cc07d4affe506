# How often each word of k bases, 0 to 3, occurs in a sequence.
input  bases:  u8[N]
param  k:      index
output counts: i32[1 << (2 * k)]

code[i]   = sum(i32(bases[i + j]) << i32(2 * (k - 1 - j)) for j in 0..k)
counts[c] = 0
counts[code[i]] += 1 for i in 0..N - k + 1
