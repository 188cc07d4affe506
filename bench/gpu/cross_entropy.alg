input  logits: f32[M, N]
input  label:  i64[M]
output loss:   f32[M]

peak[i]  = max(logits[i, j] for j in 0..N)
total[i] = sum(exp(logits[i, j] - peak[i]) for j in 0..N)
loss[i]  = log(total[i]) + peak[i] - logits[i, clamp(label[i], 0, N - 1)]
