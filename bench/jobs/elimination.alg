# Gaussian elimination without pivoting. U is left in the upper triangle.
input  a: f32[N, N]
output m: f32[N, N]

m[i, j] = a[i, j]
repeat k in 0..N {
  m.next[i, j] = if i > k and j > k then m[i, j] - m[i, k] * m[k, j] / m[k, k] else m[i, j]
}
