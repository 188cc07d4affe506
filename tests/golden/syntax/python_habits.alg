# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
f[i] = a[i] if a[i] > 0 else 0
f[i] = sum(a[k] for k in 0..N if k > i)
f[i] = sum(b[r, s] for r in 0..3 for s in 0..3)
f[i] = [a[k] for k in 0..3][i]
f[i] = a[1:]
f[i] = 1 + if i > 0 then 1 else 0
f[i] = if i = 0 then 1 else 0
f[i] = if i > 0: 1
f[i] = if i > 0 then 1
f[i], g[i] = 1, 2
def twice(x):
assert N > 0
for l in 0..4:
if N > 4: f[i] = 0
import 'colour.alg'
