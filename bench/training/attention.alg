# Scaled dot-product attention over B heads.
input  q:   f32[B, M, D]
input  k:   f32[B, N, D]
input  v:   f32[B, N, D]
output out: f32[B, M, D]

let scale = 1 / sqrt(f32(D))

score[b, i, j] = sum(q[b, i, d] * k[b, j, d] for d in 0..D)
peak[b, i]     = max(score[b, i, j] for j in 0..N)
p[b, i, j]     = exp((score[b, i, j] - peak[b, i]) * scale)
total[b, i]    = sum(p[b, i, j] for j in 0..N)
out[b, i, d]   = sum(p[b, i, j] * v[b, j, d] for j in 0..N) / total[b, i]
