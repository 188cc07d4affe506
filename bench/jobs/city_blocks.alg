# The Manhattan distance between each pair of points.
input  a: f64[M, D]
input  b: f64[N, D]
output distance: f64[M, N]

distance[i, j] = sum(abs(a[i, d] - b[j, d]) for d in 0..D)
