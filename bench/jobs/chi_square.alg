# The chi-squared distance between every two histograms.
input  a: f32[M, B]
input  b: f32[N, B]
output distance: f32[M, N]

distance[i, j] = sum(pow(a[i, k] - b[j, k], 2) / (a[i, k] + b[j, k] + 1e-9) for k in 0..B)
