# Welch's t for each gene, between two groups of samples.
input  level:   f64[G, S]
input  treated: bool[S]
output t:       f64[G]

count[k]     = f64(sum(i32(treated[s] == (k == 1)) for s in 0..S))
mean[g, k]   = sum(level[g, s] for s in 0..S where treated[s] == (k == 1)) / count[k]
spread[g, k] = sum(pow(level[g, s] - mean[g, k], 2) for s in 0..S where treated[s] == (k == 1)) /
               (count[k] - 1)
t[g] = (mean[g, 1] - mean[g, 0]) / sqrt(spread[g, 0] / count[0] + spread[g, 1] / count[1])
