# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
c[y, x] = b(x, y)
d(x, y) = 0
e[i] = sqroot(a[i])
f[i] = select(i > 0, 1, 0)
g[i] = sum(a)
h[i] = max(a[i])
j[i] = clamp(a[i], 0)
k[i] = saturate(a[i])
l[i] = saturate(u8, a[i])
m[i] = bitcast(u16, a[i])
n[i] = bitcast(float, a[i])
fn half(x: f32) = x / 2
o[i] = half(b[i, 0])
p[i] = half(1, 2)
fn third(x) = x / 3
q[i] = third(b[i, 0])
fn same(x, x) = x
out[i] = exp(b[i, 0])
