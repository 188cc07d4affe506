# Attention in which each query sees only the last 64 keys.
input  q: f32[H, N, D]
input  k: f32[H, N, D]
input  v: f32[H, N, D]
output out: f32[H, N, D]

score[h, i, j] = sum(q[h, i, d] * k[h, j, d] for d in 0..D) / sqrt(f32(D))
peak[h, i]     = max(score[h, i, j] for j in max(i - 63, 0)..=i)
p[h, i, j]     = exp(score[h, i, j] - peak[h, i])
total[h, i]    = sum(p[h, i, j] for j in max(i - 63, 0)..=i)
out[h, i, d]   = sum(p[h, i, j] * v[h, j, d] for j in max(i - 63, 0)..=i) / total[h, i]
