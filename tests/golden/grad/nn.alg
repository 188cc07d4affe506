# Every function of the library.
# run: for f in 0 1 2 3 4 5 6 7 8 9; do tegel check $FILE --grad -D F=$f | sed 's/ with .*//' | paste -s; done
import "nn.alg"
const F = 0
if F < 6 {
  input a: f32[1, 5, 4, 2]
}
if F == 0 {
  input w: f32[2, 2, 3, 3]; input b: f32[2]; output out: f32[1, 3, 2, 2]
  out = conv2d(a, w, b, 2, 1)
}
if F == 1 {
  input w: f32[4, 1, 2, 2]; input b: f32[4]; output out: f32[1, 4, 3, 4]
  out = conv2d_grouped(a, w, b, 1, 0, 2)
}
if F == 2 {
  input w: f32[2, 1, 3, 3]; input b: f32[2]; output out: f32[1, 2]
  c = conv2d_depthwise(a, w, b, 1, 1)
  out = global_average_pool(c)
}
if F == 3 {
  input w: f32[2, 1, 3, 3]; input b: f32[1]; output out: f32[1, 9, 7, 1]
  out = conv2d_transposed(a, w, b, 2, 1)
}
if F == 4 {
  input w: f32[1, 2, 3, 3]; input b: f32[1]; output out: f32[1, 5, 4, 1]
  out = conv2d_winograd(a, w, b)
}
if F == 5 {
  output most: f32[1, 3, 2, 2]; output mean: f32[1, 2, 2, 2]
  most = max_pool(a, 3, 2, 1)
  mean = average_pool(a, 2, 2, 0)
}
if F == 6 {
  input x: f32[3, 4]; input w: f32[4, 4]; input b: f32[4]; output out: f32[3, 4]
  h = linear(x, w, b)
  g = project(h, w)
  out[i, j] = relu(h[i, j] - 1) + silu(g[i, j]) + gelu(h[i, j]) * gelu_tanh(g[i, j])
}
if F == 7 {
  input x: f32[3, 4]; input w: f32[4]; input b: f32[4]; output out: f32[3, 4]
  h = layernorm(x, w, b, 1e-5)
  g = rmsnorm(h, w, 1e-5)
  out = softmax(g)
}
if F >= 8 {
  input q: f32[3, 8]; input k: f32[4, 4]; input v: f32[4, 4]; output out: f32[3, 8]
  turned = rope(q, 2, 1, 100)
  if F == 8 { out = attention(turned, k, v, 2) } else { out = causal_attention(turned, k, v, 2, 1) }
}
