# The log-density of points under a mixture of Gaussians with diagonal covariances.
input  x:      f32[N, D]
input  mean:   f32[K, D]
input  spread: f32[K, D]
output density: f32[N]

each[n, k] = -0.5 * sum(pow(x[n, d] - mean[k, d], 2) / spread[k, d] + log(spread[k, d]) for d in 0..D)
peak[n]    = max(each[n, k] for k in 0..K)
density[n] = peak[n] + log(sum(exp(each[n, k] - peak[n]) for k in 0..K))
