# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
# Комментарий, 注释 and “quotes” are fine here.
import “colour.alg”
f[i] = a[i] − 1
f[i] = a[i] – 1
f[i] = a[i] × 2
f[i] = a[i] ≤ 2
f[i] = sum(a[k] for k in 0…N)
f[i] = σ
f[i] = 1
