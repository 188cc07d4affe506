# Reductions of several kinds, to be extracted.
input  h:      f16[N, 5]
input  b:      u8[N, 5]
input  a:      f32[N]
input  at:     i32[N]
output halves: f16[N]
output bytes:  f32[N]
output lower:  f32[N]
output found:  f32[N]

halves[i] = sum(h[i, k] for k in 0..5) * 2
bytes[i] = f32(sum(b[i, k] for k in 0..5)) / 5
lower[i] = 0
lower[i] += a[j] * sum(a[i - j - 1] * f32(k) for k in 0..3) for j in 0..i
root[i] = a[i] * 3
found[i] = root[max(argmax(a[k] for k in 0..=i), 0)]
