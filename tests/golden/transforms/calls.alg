fn dense(x: T[M, K], w: T[K, N]) {
  output y: T[M, N]
  acc[i, j] = sum(x[i, k] * w[k, j] for k in 0..K)
  y[i, j]   = max(acc[i, j], 0)
}

input  x:     f32[B, F]
input  first: f32[F, D]
input  w:     f32[2, D, D]
output out:   f32[B, D]

h@1 = dense(x, first)
out = dense(h@1, w[1])
