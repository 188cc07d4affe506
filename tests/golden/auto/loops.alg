# A product, a transposed convolution and a maximum, written as C's loops would be.
# run: tegel auto $FILE --target x86-64-v3 N=500 | grep -E '^gather| from |^vectorize'
input  a:       f32[N, N]
input  w:       f32[4]
output product: f32[N, N]
output wide:    f32[N, 2 * N + 2]
output most:    f32[N]

product[i, j] = 0
product[i, j] = product[i, j] + a[i, k] * a[k, j] for i in 0..N, j in 0..N, k in 0..N

wide[y, x]          = 0
wide[y, 2 * x + s] += a[y, x] * w[s] for y in 0..N, x in 0..N, s in 0..4

most[y] = 0
most[y] = if a[y, x] > most[y] then a[y, x] else most[y] for x in 0..N
