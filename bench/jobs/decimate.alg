# Filters complex samples, and keeps one in every D.
input  iq:   f32[N, 2]
input  taps: f32[K]
param  D:    i32
output out:  f32[(N - K) // D + 1, 2]

require D > 0

out[n, c] = sum(taps[k] * iq[n * D + k, c] for k in 0..K)
