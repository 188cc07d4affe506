# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
const taps = [1, 2, 1]
c[i] = taps[3]
d[i] = taps[i, 0]
e[i] = taps * 2
f[i] = [][i]
g[i] = [1, [2]][i]
h[i] = [[1], [1, 2]][i][0]
j[i] = (1, 2)
k[i], l[i] = 1
m[i] = { let (x, y) = (1, 2, 3); x }
n[i], o[i] = if i > 0 then (1, 2) else 3
p[i] = "text"
q[i] = abs(0..3)
r[i] = [[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]
out[i] = a[i]
