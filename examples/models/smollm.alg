# A Llama, such as SmolLM2-135M. A call takes the tokens from position `at` on, adds their keys and
# values to the cache, and gives the scores of the token that follows.
import "nn.alg"

const BITS = 8  # of a weight: 16, 8 or 4
const D = 576
const HEAD = 64
const KV = 192
const F = 1536
const ROPE_BASE = 1e5

input  tokens:    i32[M]
param  at:        i32
input  norms:     f32[L, 2, D]
input  last_norm: f32[D]
inout  keys:      f16[L, ROOM, KV]
inout  values:    f16[L, ROOM, KV]
output scores:    f32[V]

# Matrices 0 to 6 are each layer's query, key, value, result, gate, up and down. Matrix 7 is the words.
let rows = [D, KV, KV, D, F, F, D, V]
const columns = [D, D, D, D, D, D, F, D]
for n in 0..8 {
  let count@n = if n < 7 then L else 1
  if BITS == 16 {
    input w@n: f16[count@n, rows[n], columns[n]]
  } else {
    if BITS == 8 { input w@n: i8[count@n, rows[n], columns[n] // 32, 32] }
    if BITS == 4 { input w@n: u8[count@n, rows[n], columns[n] // 32, 16] }
    input scales@n: f16[count@n, rows[n], columns[n] // 32]
  }
}

fn times(x: f32[R, K], n, l) {
  output y: f32[R, rows[n]]
  if BITS == 16 { y = project(x, w@n[l]) }
  if BITS == 8 { y = project_q8(x, w@n[l], scales@n[l]) }
  if BITS == 4 { y = project_q4(x, w@n[l], scales@n[l]) }
}

array h: f32[M, D]
if BITS == 16 { h[i, c] = f32(w@7[0, tokens[i], c]) }
if BITS == 8 { h[i, c] = weight_q8(w@7[0], scales@7[0], tokens[i], c) }
if BITS == 4 { h[i, c] = weight_q4(w@7[0], scales@7[0], tokens[i], c) }

repeat l in 0..L {
  x = rmsnorm(h, norms[l, 0], 1e-5)
  q = times(x, 0, l)
  k = times(x, 1, l)
  v = times(x, 2, l)
  turned_q = rope(q, HEAD, at, ROPE_BASE)
  turned_k = rope(k, HEAD, at, ROPE_BASE)
  keys.next[l, at + i, c]   = f16(turned_k[i, c]) for i in 0..M
  values.next[l, at + i, c] = f16(v[i, c]) for i in 0..M
  mixed    = causal_attention(turned_q, keys.next[l], values.next[l], HEAD, at)
  attended = times(mixed, 3, l)

  array middle: f32[M, D]
  array active: f32[M, F]
  middle[i, c] = h[i, c] + attended[i, c]
  normed = rmsnorm(middle, norms[l, 1], 1e-5)
  gate   = times(normed, 4, l)
  up     = times(normed, 5, l)
  active[i, c] = silu(gate[i, c]) * up[i, c]
  down   = times(active, 6, l)
  h.next[i, c] = middle[i, c] + down[i, c]
}

array last: f32[1, D]
last[i, c] = h[M - 1, c]
ending    = rmsnorm(last, last_norm, 1e-5)
logits    = times(ending, 7, 0)
scores[t] = logits[0, t]
