# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
a[i] = 0
c[i] += 1
d[i] = a[k] for k in 0..N
e[0] = 1
f[i] = f[i - 1] + a[i]
g = a[0]
h[i][j] = 0
run[i] = a[i]
run[i] += run[i - 1]
run[i] = b[i, 0]
run[i, j] = 0
out[i] = run[i]
run[i] *= 2
re[i], im[i] = (0.0, 0.0)
im[i], re[i] = (1, 2)
re[i], im[i + 1] = (1, 2)
same[i], same[i] = (1, 2)
array wide: f32[N + 1]
array slim: f32[N]
wide[i], slim[i] = (0, 0)
