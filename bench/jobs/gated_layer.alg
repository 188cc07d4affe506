# A language model's feed-forward layer on a few tokens, from the library.
import "nn.alg"

input  x:    f32[T, D]
input  gain: f32[D]
input  gate: f32[F, D]
input  up:   f32[F, D]
input  down: f32[D, F]
output out:  f32[T, D]
array  wide: f32[T, F]

level  = rmsnorm(x, gain, 1e-6)
gated  = project(level, gate)
lifted = project(level, up)
wide[t, f] = silu(gated[t, f]) * lifted[t, f]
narrow = project(wide, down)
out[t, d] = x[t, d] + narrow[t, d]
