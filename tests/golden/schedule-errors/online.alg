input  a:    f32[M, N]
input  heat: f32[M]
input  keep: bool[M, N]
input  row:  u8[M]
output out:  f32[M, N]

peak[i]  = max(a[i, j] for j in 0..N)
e[i, j]  = exp(a[i, j] - peak[i])
total[i] = sum(e[i, j] for j in 0..N)

cold[i]    = 1 / heat[i]
good[i]    = sum(exp((a[i, j] - peak[i]) * cold[i]) for j in 0..N)
short[i]   = sum(exp(a[i, j] - peak[i]) for j in 1..N)
some[i]    = sum(exp(a[i, j] - peak[i]) for j in 0..N where keep[i, j])
other[i]   = sum(exp(heat[i] * a[i, j] - peak[i]) for j in 0..N)
masked[i]  = sum(if keep[i, j] then exp(a[i, j] - peak[i]) else 0 for j in 0..N)
entropy[i] = sum(exp(a[i, j] - peak[i]) * (a[i, j] - peak[i]) for j in 0..N)
varying[i] = sum(exp((a[i, j] - peak[i]) * a[i, j]) for j in 0..N)
shifted[i] = sum(exp(a[i, j] - peak[i] + heat[i]) for j in 0..N)
picked[i]  = sum(exp(a[i, j] - peak[min(index(row[i]), M - 1)]) for j in 0..N)
plain[i]   = sum(a[i, j] for j in 0..N)
late[i]    = sum(exp(a[i, j] - peak[i]) / total[i] for j in 0..N)

out[i, j] = e[i, j] + good[i] + short[i] + some[i] + other[i] + masked[i] + entropy[i] +
  varying[i] + shifted[i] + picked[i] + plain[i] + late[i]
