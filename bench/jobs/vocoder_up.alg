# A transposed convolution over time, which makes four samples of each.
input  x: f32[C, T] pad 0
input  w: f32[C, O, 8]
output y: f32[O, 4 * T]

y[o, t] = sum(x[c, (t + 2 - k) // 4] * w[c, o, k] for c in 0..C, k in 0..8 where (t + 2 - k) % 4 == 0)
