# In how many places each pair of aligned sequences differs.
input  reads:    u8[N, L]
output distance: i32[N, N]

distance[i, j] = sum(i32(reads[i, k] != reads[j, k]) for k in 0..L)
