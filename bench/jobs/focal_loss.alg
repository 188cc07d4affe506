# The mean focal loss of some logits.
input  logits: f32[N, C]
input  target: f32[N, C]
output loss:   f32[]

fn term(x, t) = {
  let entropy = max(x, 0) - x * t + log1p(exp(-abs(x)))
  let p = sigmoid(x)
  entropy * pow(1 - (p * t + (1 - p) * (1 - t)), 2)
}
loss[] = sum(term(logits[n, c], target[n, c]) for n in 0..N, c in 0..C) / f32(N * C)
