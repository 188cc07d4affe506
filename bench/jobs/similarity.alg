# The structural similarity of two pictures at each pixel, under a Gaussian window.
input  a:   u8[H, W] pad reflect
input  b:   u8[H, W] pad reflect
output out: f32[H, W]

bell[r] = exp(-f32(r * r) / 4.5)
taps[r] = bell[r] / sum(bell[s] for s in -5..=5)

fn blur(f, y, x) = sum(taps[r] * taps[s] * f[y + r, x + s] for r in -5..=5, s in -5..=5)

p[y, x]  = f32(a[y, x])
q[y, x]  = f32(b[y, x])
pp[y, x] = p[y, x] * p[y, x]
qq[y, x] = q[y, x] * q[y, x]
pq[y, x] = p[y, x] * q[y, x]

out[y, x] = {
  let m = blur(p, y, x)
  let n = blur(q, y, x)
  let spread = blur(pp, y, x) - m * m + blur(qq, y, x) - n * n
  let shared = blur(pq, y, x) - m * n
  (2 * m * n + 6.5025) * (2 * shared + 58.5225) / ((m * m + n * n + 6.5025) * (spread + 58.5225))
}
