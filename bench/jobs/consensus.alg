# The commonest base in each column of an alignment, and the column's entropy.
input  bases:   u8[R, L]
output best:    i32[L]
output entropy: f32[L]

share[l, b] = f32(sum(i32(bases[r, l] == u8(b)) for r in 0..R)) / f32(R)
best[l]     = i32(argmax(share[l, b] for b in 0..4))
entropy[l]  = -sum(share[l, b] * log2(share[l, b]) for b in 0..4 where share[l, b] > 0)
