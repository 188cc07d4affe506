# The deepest fall from an earlier peak, for each asset.
input  price: f64[T, A]
output worst: f64[A]

array peak: f64[T, A]
peak[t, a] = price[t, a]
peak[t, a] = max(peak[t - 1, a], price[t, a]) for t in 1..T
worst[a]   = max(1 - price[t, a] / peak[t, a] for t in 0..T)
