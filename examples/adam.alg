# One step of the Adam optimiser, on the caller's own arrays.
inout weights:  f32[N]
inout mean:     f32[N]
inout variance: f32[N]
input gradient: f32[N]
param step:     i32 = 1
param rate:     f32 = 1e-3
param beta1:    f32 = 0.9
param beta2:    f32 = 0.999

let stride = rate / (1 - pow(beta1, f32(step)))
let scale  = 1 / sqrt(1 - pow(beta2, f32(step)))

mean.next[i]     = beta1 * mean[i] + (1 - beta1) * gradient[i]
variance.next[i] = beta2 * variance[i] + (1 - beta2) * gradient[i] * gradient[i]
weights.next[i]  = weights[i] - stride * mean.next[i] / (sqrt(variance.next[i]) * scale + 1e-8)
