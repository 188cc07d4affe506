# The mean of each resampling.
input  x:     f64[N]
input  picks: i32[R, N]
output means: f64[R]

means[r] = sum(x[picks[r, i]] for i in 0..N) / f64(N)
