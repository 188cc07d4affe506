# A window that steps by a param still only moves forwards.
param k: index
require k >= 1
input a: i32[H, W]
output o: i32[H, W // k]
f[y, x] = a[y, x] + 1
o[y, x] = sum(f[y, x * k + r] for r in 0..k)
