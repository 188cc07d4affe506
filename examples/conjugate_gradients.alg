# Solves 5 x - (its four neighbours) = b on a grid, with zero outside.
input  b:         f64[H, W]
param  tolerance: f64 = 1e-22
output x:         f64[H, W]
array  r:         f64[H, W]
array  p:         f64[H, W] pad 0

x[i, j] = 0
r[i, j] = b[i, j]
p[i, j] = b[i, j]
rr[]    = sum(b[i, j] * b[i, j] for i in 0..H, j in 0..W)
repeat t in 0..1000 while rr[] > tolerance {
  Ap[i, j]     = 5 * p[i, j] - p[i - 1, j] - p[i + 1, j] - p[i, j - 1] - p[i, j + 1]
  pAp[]        = sum(p[i, j] * Ap[i, j] for i in 0..H, j in 0..W)
  x.next[i, j] = x[i, j] + rr[] / pAp[] * p[i, j]
  r.next[i, j] = r[i, j] - rr[] / pAp[] * Ap[i, j]
  rr.next[]    = sum(r.next[i, j] * r.next[i, j] for i in 0..H, j in 0..W)
  p.next[i, j] = r.next[i, j] + rr.next[] / rr[] * p[i, j]
}
