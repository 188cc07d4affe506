# The taps that a least-mean-squares filter learns on each line.
input  far:  f32[B, T]
input  near: f32[B, T]
param  rate: f32
output w:    f32[B, K]

w[b, k] = 0
repeat t in K - 1..T {
  error[b]     = near[b, t] - sum(w[b, k] * far[b, t - k] for k in 0..K)
  w.next[b, k] = w[b, k] + rate * error[b] * far[b, t - k]
}
