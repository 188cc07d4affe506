# The shortest paths of up to twice as many edges.
input  d:   f32[N, N]
output out: f32[N, N]

out[i, j] = min(d[i, k] + d[k, j] for k in 0..N)
