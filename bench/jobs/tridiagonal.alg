# Solves many tridiagonal systems by the Thomas algorithm.
input  lower:    f64[B, N]
input  diagonal: f64[B, N]
input  upper:    f64[B, N]
input  right:    f64[B, N]
output x:        f64[B, N]
array  c:        f64[B, N]
array  d:        f64[B, N]

c[b, i], d[b, i] = (upper[b, i] / diagonal[b, i], right[b, i] / diagonal[b, i])
c[b, i], d[b, i] = {
  let pivot = diagonal[b, i] - lower[b, i] * c[b, i - 1]
  (upper[b, i] / pivot, (right[b, i] - lower[b, i] * d[b, i - 1]) / pivot)
} for i in 1..N

x[b, i] = d[b, i]
x[b, i] -= c[b, i] * x[b, i + 1] for i in reverse(0..N - 1)
