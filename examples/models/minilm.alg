# A BERT encoder, such as all-MiniLM-L6-v2. It gives the mean of a sentence's tokens, of length 1.
import "nn.alg"

const HEAD = 32

fn add_norm(a: f32[M, D], b: f32[M, D], norm: f32[2, D]) {
  output y: f32[M, D]
  array  both: f32[M, D]
  both[i, j] = a[i, j] + b[i, j]
  y = layernorm(both, norm[0], norm[1], 1e-12)
}

fn encoder(x: f32[M, D], w, b, up_w: f32[F, D], up_b, down_w, down_b, norms) {
  output y: f32[M, D]
  array  active: f32[M, F]
  q = linear(x, w[0], b[0])
  k = linear(x, w[1], b[1])
  v = linear(x, w[2], b[2])
  mixed    = attention(q, k, v, HEAD)
  attended = linear(mixed, w[3], b[3])
  middle   = add_norm(x, attended, norms[0])
  wide     = linear(middle, up_w, up_b)
  active[i, j] = gelu(wide[i, j])
  narrow   = linear(active, down_w, down_b)
  y        = add_norm(middle, narrow, norms[1])
}

input  tokens:     i32[M]
input  words:      f32[V, D]
input  places:     f32[P, D]
input  first_norm: f32[2, D]
input  w:          f32[L, 4, D, D]  # for the queries, keys, values and their result
input  b:          f32[L, 4, D]
input  up_w:       f32[L, F, D]
input  up_b:       f32[L, F]
input  down_w:     f32[L, D, F]
input  down_b:     f32[L, D]
input  norms:      f32[L, 2, 2, D]
output embedding:  f32[D]
require M <= P

array embedded: f32[M, D]
embedded[i, j] = words[tokens[i], j] + places[i, j]
h = layernorm(embedded, first_norm[0], first_norm[1], 1e-12)
repeat l in 0..L {
  h.next = encoder(h, w[l], b[l], up_w[l], up_b[l], down_w[l], down_b[l], norms[l])
}
total[j]     = sum(h[i, j] for i in 0..M)
squares[]    = sum(total[j] * total[j] for j in 0..D)
embedding[j] = total[j] / sqrt(squares[])
