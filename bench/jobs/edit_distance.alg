# The Levenshtein distance from each read to one sequence.
input  reads:    u8[N, L]
input  query:    u8[M]
output distance: i32[N]

array d: i32[N, L + 1, M + 1]
d[n, i, j] = i32(i + j)
d[n, i, j] = min(d[n, i - 1, j] + 1, d[n, i, j - 1] + 1,
                 d[n, i - 1, j - 1] + i32(reads[n, i - 1] != query[j - 1])) for i in 1..=L, j in 1..=M
distance[n] = d[n, L, M]
