# Linear interpolation between sorted knots, found by bisection.
input  at:     f64[N]
input  knots:  f64[K]
input  values: f64[K]
output out:    f64[N]
require 2 <= K <= 1024

low[n] = index(0)
low[n] = { let next = low[n] + (512 >> s); if next < K - 1 and knots[next] <= at[n] then next else low[n] } for s in 0..10

out[n] = {
  let k = low[n]
  let t = clamp((at[n] - knots[k]) / (knots[k + 1] - knots[k]), 0, 1)
  values[k] + t * (values[k + 1] - values[k])
}
