# The log likelihood of each series of returns under its own GARCH(1, 1) model.
input  r:     f64[S, T]
input  model: f64[S, 3]
output out:   f64[S]

array variance: f64[S, T]
variance[s, t] = model[s, 0] / (1 - model[s, 1] - model[s, 2])
variance[s, t] = model[s, 0] + model[s, 1] * r[s, t - 1] * r[s, t - 1] +
  model[s, 2] * variance[s, t - 1] for t in 1..T

out[s] = -0.5 * sum(log(variance[s, t]) + r[s, t] * r[s, t] / variance[s, t] for t in 0..T)
