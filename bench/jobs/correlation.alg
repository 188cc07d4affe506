# Pearson's correlation between each pair of columns.
input  x: f64[N, F]
output r: f64[F, F]

mean[f]       = sum(x[n, f] for n in 0..N) / f64(N)
centred[n, f] = x[n, f] - mean[f]
cov[i, j]     = sum(centred[n, i] * centred[n, j] for n in 0..N)
r[i, j]       = cov[i, j] / sqrt(cov[i, i] * cov[j, j])
