# Logistic regression by gradient descent.
input  x:     f32[N, D]
input  label: f32[N]
param  steps: i32
param  rate:  f32 = 0.5
output w:     f32[D]

w[d] = 0
repeat t in 0..steps {
  error[n] = sigmoid(sum(x[n, d] * w[d] for d in 0..D)) - label[n]
  w.next[d] = w[d] - rate * sum(error[n] * x[n, d] for n in 0..N) / f32(N)
}
