# The closest of some points to each query.
input  queries: f32[Q, D]
input  points:  f32[N, D]
output which:   i64[Q]

which[q] = i64(argmin(sum(pow(queries[q, d] - points[n, d], 2) for d in 0..D) for n in 0..N))
