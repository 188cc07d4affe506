# One new token against a cache of S, with R query heads to each key head.
input  q:   f16[G, R, D]
input  k:   f16[G, S, D]
input  v:   f16[G, S, D]
output out: f16[G, R, D]

score[g, r, j] = sum(f32(q[g, r, d]) * f32(k[g, j, d]) for d in 0..D)
peak[g, r]     = max(score[g, r, j] for j in 0..S)
p[g, r, j]     = exp((score[g, r, j] - peak[g, r]) * (1 / sqrt(f32(D))))
total[g, r]    = sum(p[g, r, j] for j in 0..S)
mixed[g, r, d] = sum(p[g, r, j] * f32(v[g, j, d]) for j in 0..S)
out[g, r, d]   = f16(mixed[g, r, d] / total[g, r])
