# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
f[i] = (a[i] + 1
f[i] = a[i] + 1)
f[i] = max(a[i, 0)
f[i] = a[i]
  + 1
f[i] = { let d = a[i] }
f[i] = {
  let d = a[i] a[i]
  d * d
}
f[i] = sum(a[k] *
           * a[k]
           for k in 0..N)
f[i] += 1
  for k in 0..N
f[i] = a[i]]
for l in 0..2 {
  g@l[i] = 0
