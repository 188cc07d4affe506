# A dilated causal convolution over time, with a gate.
input  x:        f32[C, T] pad 0
input  w:        f32[2 * C, C, K]
param  dilation: i32
output y:        f32[C, T]

z[o, t] = sum(w[o, c, k] * x[c, t - (K - 1 - k) * dilation] for c in 0..C, k in 0..K)
y[o, t] = tanh(z[o, t]) * sigmoid(z[o + C, t])
