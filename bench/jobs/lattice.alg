# The price of American puts, by a binomial tree.
input  spot:   f64[B]
param  steps:  i32
output price:  f64[B]
array  value:  f64[B, steps + 1] pad 0

growth[k] = exp(0.01 * f64(k))
value[b, i] = max(100 - spot[b] * growth[2 * i - steps], 0)
repeat t in reverse(0..steps) {
  value.next[b, i] = max(0.499 * (value[b, i] + value[b, i + 1]), 100 - spot[b] * growth[2 * i - t])
}
price[b] = value[b, 0]
