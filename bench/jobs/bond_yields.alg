# The yield of each bond, by eight steps of Newton's method.
input  price:  f64[B]
input  flows:  f64[B, T]
output rate:   f64[B]

rate[b] = 0.05
repeat step in 0..8 {
  worth[b, t] = flows[b, t] * exp(-rate[b] * f64(t + 1))
  rate.next[b] = rate[b] + (sum(worth[b, t] for t in 0..T) - price[b]) /
                           sum(f64(t + 1) * worth[b, t] for t in 0..T)
}
