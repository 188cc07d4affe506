# The standard deviation of each window of a series.
input  x:      f64[N]
param  window: index
output std:    f64[N - window + 1]

mean[i] = sum(x[i + j] for j in 0..window) / f64(window)
std[i]  = sqrt(sum({ let d = x[i + j] - mean[i]; d * d } for j in 0..window) / f64(window - 1))
