# A Savitzky-Golay filter along each row.
input  spectra: f64[B, N] pad edge
input  taps:    f64[K]
output smooth:  f64[B, N]

smooth[b, n] = sum(taps[k] * spectra[b, n + k - K // 2] for k in 0..K)
