# The exponentially weighted variance of each asset's returns.
input  returns:  f64[A, T]
param  keep:     f64 = 0.94
output variance: f64[A, T]

variance[a, t] = returns[a, t] * returns[a, t]
variance[a, t] = keep * variance[a, t - 1] + (1 - keep) * variance[a, t] for t in 1..T
