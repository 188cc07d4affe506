# Local response normalisation, across five channels.
input  a:   f32[B, C, H, W] pad 0
output out: f32[B, C, H, W]

energy[n, c, y, x] = sum(a[n, c + k, y, x] * a[n, c + k, y, x] for k in -2..=2)
out[n, c, y, x]    = a[n, c, y, x] / pow(2 + 0.02 * energy[n, c, y, x], 0.75)
