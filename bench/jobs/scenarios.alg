# A portfolio's gain in each scenario of its risk factors.
input  shock:   f32[S, F]
input  loading: f32[A, F]
input  holding: f32[A]
output gain:    f32[S]

gain[s] = sum(holding[a] * (exp(sum(shock[s, f] * loading[a, f] for f in 0..F)) - 1) for a in 0..A)
