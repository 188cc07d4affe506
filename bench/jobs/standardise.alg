# Gives each column of a table a mean of 0 and a deviation of 1.
input  table: f64[N, D]
output score: f64[N, D]

mean[d] = sum(table[n, d] for n in 0..N) / f64(N)
deviation[d] = sqrt(sum(pow(table[n, d] - mean[d], 2) for n in 0..N) / f64(N))
score[n, d] = (table[n, d] - mean[d]) / deviation[d]
