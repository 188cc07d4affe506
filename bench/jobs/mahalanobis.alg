# How far each sample is from the mean, in units of the spread.
input  x:         f64[N, D]
input  mean:      f64[D]
input  precision: f64[D, D]
output out:       f64[N]

d[n, i] = x[n, i] - mean[i]
out[n]  = sqrt(sum(d[n, i] * precision[i, j] * d[n, j] for i in 0..D, j in 0..D))
