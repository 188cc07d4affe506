# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
f[i] = a[i] > 0 && a[i] < 1
f[i] = a[i] < 0 || a[i] > 1
f[i] = !(a[i] < 0)
f[i] = a[i] > 0 ? a[i] : 0
f[i] = a[i] ** 2
f[i]++
f[i] /= 2
fn g(x) -> f32 = x
f[i] = sum(a[k] for k in 0...N)
f[i] = +a[i]
f[i] = a[i] $ 2
// a comment
f[i] = a[i] + \
f[i] = np.exp(a[i])
/* another */
