# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
c[i] = aa[i]
d[i] = True
e[i] = sqrt
g@1[i] = a[i]
h[i] = g[i]
j[i] = g@2[i]
k[i] = g@N[i]
const N = 3
l[N] = 0
m[i, i] = 0
n[i] = sum(a[i] for i in 0..N)
o[a] = a[0]
for l in 0..2 { let step = l }
fn early(i) = late[i]
late[i] = a[i]
p[i] = early(i)
fn forever(x) = forever(x)
q[i] = forever(a[i])
r[i] = a.shape
out[i] = a[i] * f32(target.vector_bytes)
