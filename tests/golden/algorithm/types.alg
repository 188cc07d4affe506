# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
c[i] = a[i] * b[i, 0]
d[i] = b[i, 0] / 2
e[i] = a[i] // 2
f[i] = a[i] % 2
g[i] = a[i] ^ 2
h[i] = b[i, 0] + 256
j[i] = b[i, 0] * 0.5
k[i] = f16(a[i]) + 70000
l[i] = (a[i] > 0) + (a[i] > 1)
m[i] = (a[i] > 0) == 1
n[i] = if a[i] then 1 else 0
o[i] = a[a[i]]
p[i] = a[1 / 2]
q[i] = b[i, 0] << a[i]
r[i] = b[i, 0] + [1, 300][i]
s[i] = 1 << 200
t[i] = a + 1
u[i] = b[i]
out[i] = b[i, 0]
