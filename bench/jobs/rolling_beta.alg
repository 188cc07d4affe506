# Each asset's beta against the market, over the last 60 days.
const DAYS = 60
input  asset:  f64[T, A]
input  market: f64[T]
output beta:   f64[T - DAYS + 1, A]

m[t]     = sum(market[t + d] for d in 0..DAYS) / DAYS
mm[t]    = sum(market[t + d] * market[t + d] for d in 0..DAYS) / DAYS
a[t, i]  = sum(asset[t + d, i] for d in 0..DAYS) / DAYS
am[t, i] = sum(asset[t + d, i] * market[t + d] for d in 0..DAYS) / DAYS
beta[t, i] = (am[t, i] - a[t, i] * m[t]) / (mm[t] - m[t] * m[t])
