# Strides, repeats and reshapes are gathers. Only a subscript from data scatters.
# run: tegel grad $FILE
# run: tegel check $FILE --grad ids=random:0..2 N=5 D=3
input  pooled:  f32[2 * 4]
input  strided: f32[N] pad 0
input  grown:   f32[N]
input  table:   f32[N, D]
input  flat:    f32[N * D]
input  ids:     i32[M]
output a:       f32[4]
output b:       f32[N // 2]
output c:       f32[2 * N]
output d:       f32[N, D]
output e:       f32[M, D]

a[i]    = max(pooled[2 * i + r] for r in 0..2)
b[i]    = sum([1, 2, 1][r] * strided[2 * i + r - 1] for r in 0..3)
c[i]    = grown[i // 2]
d[i, j] = flat[i * D + j]
e[i, j] = table[ids[i], j]
