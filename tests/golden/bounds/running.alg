# run: tegel run $FILE N=5 V=4 ids=random:7..=7 table=random out=$TMP/out.npy
# run: tegel run $FILE N=5 V=9 ids=random:7..=7 table=random out=$TMP/out.npy
input  ids:   i32[N]
input  table: f32[V, 3]
output out:   f32[N]

row[i, d] = table[ids[i], d]
length[i] = sqrt(sum(row[i, d] * row[i, d] for d in 0..3))
out[i]    = length[i] * [1, 2][ids[i]]
