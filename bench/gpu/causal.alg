# Attention in which each query sees only the keys up to its own, with heads side by side in a row.
input  q:   bf16[B, S, H, D]
input  k:   bf16[B, S, H, D]
input  v:   bf16[B, S, H, D]
output out: bf16[B, S, H, D]

score[b, i, h, j] = sum(f32(q[b, i, h, d]) * f32(k[b, j, h, d]) for d in 0..D) * (1 / sqrt(f32(D)))
peak[b, i, h]     = max(score[b, i, h, j] for j in 0..=i)
p[b, i, h, j]     = exp(score[b, i, h, j] - peak[b, i, h])
total[b, i, h]    = sum(p[b, i, h, j] for j in 0..=i)
out[b, i, h, d]   = bf16(sum(f32(bf16(p[b, i, h, j])) * f32(v[b, j, h, d]) for j in 0..=i) / total[b, i, h])
