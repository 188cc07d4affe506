# The least, greatest, mean and standard deviation of each column.
input  table:    f32[N, C]
output least:    f32[C]
output greatest: f32[C]
output mean:     f32[C]
output spread:   f32[C]

least[c]    = min(table[n, c] for n in 0..N)
greatest[c] = max(table[n, c] for n in 0..N)
mean[c]     = sum(table[n, c] for n in 0..N) / f32(N)
spread[c]   = sqrt(sum(pow(table[n, c] - mean[c], 2) for n in 0..N) / f32(N))
