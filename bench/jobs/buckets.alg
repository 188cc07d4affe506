# Which of its column's buckets each value falls in.
input  x:     f32[N, F]
input  edges: f32[F, E]
output out:   u8[N, F]

out[n, f] = u8(sum(i32(edges[f, e] <= x[n, f]) for e in 0..E))
