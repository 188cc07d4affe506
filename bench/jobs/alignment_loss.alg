# The loss of connectionist temporal classification, from log probabilities. Class 0 is the blank.
input  scores: f32[T, B, C]
input  labels: i32[B, L]
output loss:   f32[B]

const NEVER = -1e30

fn log_add(a, b, c) = {
  let m = max(a, b, c)
  m + log(exp(a - m) + exp(b - m) + exp(c - m))
}

array symbol: i32[B, 2 * L + 1] pad 0
symbol[n, s] = if s % 2 == 1 then labels[n, s // 2] else 0

array alpha: f32[B, 2 * L + 1] pad NEVER
alpha[n, s] = if s < 2 then scores[0, n, symbol[n, s]] else NEVER
repeat t in 1..T {
  alpha.next[n, s] = scores[t, n, symbol[n, s]] + log_add(
    alpha[n, s], alpha[n, s - 1], if symbol[n, s] != symbol[n, s - 2] then alpha[n, s - 2] else NEVER)
}
loss[n] = -log_add(alpha[n, 2 * L], alpha[n, 2 * L - 1], NEVER)
