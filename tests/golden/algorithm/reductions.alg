# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
c[i] = sum(a[k] for k in range(N))
d[i] = sum(a[k] for k in range(0, N, 2))
e[i] = sum(a[k] for k in reversed(0..N))
f[i] = sum(a[k] for k in N)
g[i] = sum(a[k] for k in 0..a[0])
h[i] = mean(a[k] for k in 0..N)
j[] = argmin(b[r, s] for r in 0..N, s in 0..M)
k[] = sum(a[r] > 0 for r in 0..N)
l[] = any(a[r] for r in 0..N)
const BEST = argmax([1, 3, 2][r] for r in 0..3)
let total = sum(r for r in 0..N)
let some = sum(r for r in 0..3 where r < N)
out[i] = sum(b[i, r] for r in 0..M)
