# Kendall's rank correlation of each column of data with a target.
input  data:   f64[F, N]
input  target: f64[N]
output tau:    f64[F]

agree[f] = sum(sign(data[f, i] - data[f, j]) * sign(target[i] - target[j]) for i in 0..N, j in 0..i)
tau[f]   = agree[f] / f64(N * (N - 1) // 2)
