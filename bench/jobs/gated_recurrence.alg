# The last state of a layer of gated recurrent units.
input  x:  f32[T, B, D]
input  wi: f32[G, D]
input  wh: f32[G, N]
input  bi: f32[G]
input  bh: f32[G]
output h:  f32[B, N]
require G == 3 * N

given[t, b, j] = bi[j] + sum(x[t, b, k] * wi[j, k] for k in 0..D)

h[b, j] = 0
repeat t in 0..T {
  kept[b, j] = bh[j] + sum(h[b, k] * wh[j, k] for k in 0..N)
  h.next[b, j] = {
    let reset = sigmoid(given[t, b, j] + kept[b, j])
    let stay = sigmoid(given[t, b, N + j] + kept[b, N + j])
    (1 - stay) * tanh(given[t, b, 2 * N + j] + reset * kept[b, 2 * N + j]) + stay * h[b, j]
  }
}
