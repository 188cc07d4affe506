# Distances to product-quantised vectors, from a table for each part.
input  table:    f32[M, 256]
input  codes:    u8[N, M]
output distance: f32[N]

distance[n] = sum(table[m, codes[n, m]] for m in 0..M)
