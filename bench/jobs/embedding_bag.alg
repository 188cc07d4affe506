# The mean of the rows that each bag names.
input  table: f32[V, D]
input  ids:   i64[B, L]
output out:   f32[B, D]

out[b, d] = sum(table[ids[b, l], d] for l in 0..L) / f32(L)
