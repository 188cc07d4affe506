# Non-negative matrix factorisation, by multiplicative updates.
input  data:  f32[M, N]
input  left:  f32[M, K]
input  right: f32[K, N]
param  steps: i32
output w:     f32[M, K]
output h:     f32[K, N]

w[i, k] = left[i, k]
h[k, j] = right[k, j]
repeat t in 0..steps {
  ww[a, b] = sum(w[i, a] * w[i, b] for i in 0..M)
  h.next[k, j] = h[k, j] * sum(w[i, k] * data[i, j] for i in 0..M) / sum(ww[k, b] * h[b, j] for b in 0..K)
  hh[a, b] = sum(h.next[a, j] * h.next[b, j] for j in 0..N)
  w.next[i, k] = w[i, k] * sum(data[i, j] * h.next[k, j] for j in 0..N) / sum(w[i, a] * hh[a, k] for a in 0..K)
}
