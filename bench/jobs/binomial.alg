# American puts on a binomial tree of L levels. `growth[k]` is the price after k - L net rises.
input  strike: f32[N]
input  growth: f32[M]
output price:  f32[N]
let L = M // 2
require M % 2 == 1
array  value:  f32[N, L + 1] pad 0

value[n, j] = max(strike[n] - growth[2 * j], 0)
repeat t in reverse(0..L) {
  value.next[n, j] = if j <= t
    then max(0.4995 * (value[n, j] + value[n, j + 1]), strike[n] - growth[2 * j + L - t])
    else value[n, j]
}
price[n] = value[n, 0]
