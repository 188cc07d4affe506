# The feed-forward block of a transformer, gated by SiLU.
input  x:    f32[M, D]
input  gate: f32[D, F]
input  up:   f32[D, F]
input  down: f32[F, D]
output out:  f32[M, D]

g[i, f]   = sum(x[i, d] * gate[d, f] for d in 0..D)
u[i, f]   = sum(x[i, d] * up[d, f] for d in 0..D)
h[i, f]   = g[i, f] * sigmoid(g[i, f]) * u[i, f]
out[i, d] = sum(h[i, f] * down[f, d] for f in 0..F)
