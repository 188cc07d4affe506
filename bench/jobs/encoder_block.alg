# The feed-forward half of a transformer's layer, from the library.
import "nn.alg"
input  x:         f32[T, D]
input  gain:      f32[D]
input  bias:      f32[D]
input  up:        f32[N, D]
input  up_bias:   f32[N]
input  down:      f32[D, N]
input  down_bias: f32[D]
output y:         f32[T, D]
array  active:    f32[T, N]

normal = layernorm(x, gain, bias, 1e-5)
wide = linear(normal, up, up_bias)
active[t, n] = gelu(wide[t, n])
narrow = linear(active, down, down_bias)
y[t, d] = x[t, d] + narrow[t, d]
