# A radar's map of power, by a Fourier transform along each axis.
import "signal.alg"
input  re:    f32[128, 256]
input  im:    f32[128, 256]
output power: f32[256, 128]

ra, ia = fft(re, im, 256)
array rt: f32[256, 128]
array it: f32[256, 128]
rt[k, p] = ra[p, k]
it[k, p] = ia[p, k]
rb, ib = fft(rt, it, 128)
power[k, f] = rb[k, f] * rb[k, f] + ib[k, f] * ib[k, f]
