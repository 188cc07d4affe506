# The lower triangular factor of each of many small covariance matrices.
input  a:   f64[B, N, N]
output low: f64[B, N, N]

array m: f64[B, N, N]
m[b, i, j] = a[b, i, j]
repeat k in 0..N {
  root[b] = sqrt(m[b, k, k])
  m.next[b, i, j] =
    if j < k then m[b, i, j]
    else if j == k then m[b, i, k] / root[b]
    else m[b, i, j] - m[b, i, k] * m[b, j, k] / m[b, k, k]
}
low[b, i, j] = if j <= i then m[b, i, j] else 0
