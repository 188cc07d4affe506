# The loss of a classifier on each example.
input  logits: f32[N, C]
input  label:  i64[N]
output loss:   f32[N]

top[n]  = max(logits[n, c] for c in 0..C)
loss[n] = log(sum(exp(logits[n, c] - top[n]) for c in 0..C)) + top[n] - logits[n, label[n]]
