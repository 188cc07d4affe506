# A second-order filter, run forwards and then backwards over each channel.
import "signal.alg"
input  x: f32[C, N]
input  section: f32[6]
output y: f32[C, N]

once = biquad(x, section)
array turned: f32[C, N]
turned[c, n] = once[c, N - 1 - n]
twice = biquad(turned, section)
y[c, n] = twice[c, N - 1 - n]
