# Each series, less the straight line that fits it best.
input  a:   f64[S, N]
output out: f64[S, N]

t[n]      = f64(n) - f64(N - 1) / 2
level[s]  = sum(a[s, n] for n in 0..N) / f64(N)
slope[s]  = sum(a[s, n] * t[n] for n in 0..N) / sum(t[n] * t[n] for n in 0..N)
out[s, n] = a[s, n] - level[s] - slope[s] * t[n]
