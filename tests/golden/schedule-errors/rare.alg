# More for rare.sched to get wrong.
input  a:    f32[M, N] pad edge
input  ids:  i32[M]
input  x:    f16[M, N]
output out:  f32[M, N]
output re:   f32[M]
output some: f32[M]
output dots: f32[M, M]
output far:  f32[M]

p[y, k] = a[y, k] + 1
flat[k] = a[0, k]
out[y, k] = p[y + k, k] + flat[k]
re[y], im[y] = (a[y, 0], a[y, 1])
some[y] = sum(a[y, k] for k in 0..ids[y])
dots[i, j] = sum(f32(x[i, k]) * f32(x[j, k]) for k in 0..N)
far[y] = a[ids[y] * ids[y] + index(ids[y]) * y, 0]
