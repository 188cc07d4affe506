# A layer of long short-term memory. The gates are in PyTorch's order: input, forget, cell, output.
input  x:      f32[T, B, D]
input  wx:     f32[D, 4, N]
input  wh:     f32[N, 4, N]
input  bias:   f32[4, N]
output states: f32[T, B, N]
array  h:      f32[B, N]
array  c:      f32[B, N]

fed[t, b, g, n] = sum(x[t, b, k] * wx[k, g, n] for k in 0..D)

h[b, n] = 0
c[b, n] = 0
states[t, b, n] = 0
repeat t in 0..T {
  held[b, g, n] = sum(h[b, k] * wh[k, g, n] for k in 0..N)
  gate[b, g, n] = fed[t, b, g, n] + held[b, g, n] + bias[g, n]
  c.next[b, n]  = sigmoid(gate[b, 1, n]) * c[b, n] + sigmoid(gate[b, 0, n]) * tanh(gate[b, 2, n])
  h.next[b, n]  = sigmoid(gate[b, 3, n]) * tanh(c.next[b, n])
  states.next[t, b, n] = h.next[b, n]
}
