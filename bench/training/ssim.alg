# The mean structural similarity of two images, under an 11-tap Gaussian.
const taps = [0.00102838, 0.00759876, 0.03600077, 0.10936069, 0.21300554, 0.26601172,
              0.21300554, 0.10936069, 0.03600077, 0.00759876, 0.00102838]
input  a:    f32[C, H, W]
input  b:    f32[C, H, W]
output mean: f32[]

moment@0[c, y, x] = a[c, y, x]
moment@1[c, y, x] = b[c, y, x]
moment@2[c, y, x] = a[c, y, x] * a[c, y, x]
moment@3[c, y, x] = b[c, y, x] * b[c, y, x]
moment@4[c, y, x] = a[c, y, x] * b[c, y, x]
for m in 0..5 {
  rows@m[c, y, x] = sum(taps[s] * moment@m[c, y, x + s] for s in 0..11)
  soft@m[c, y, x] = sum(taps[r] * rows@m[c, y + r, x] for r in 0..11)
}
map[c, y, x] = {
  let (ma, mb) = (soft@0[c, y, x], soft@1[c, y, x])
  let (va, vb) = (soft@2[c, y, x] - ma * ma, soft@3[c, y, x] - mb * mb)
  let both = soft@4[c, y, x] - ma * mb
  (2 * ma * mb + 1e-4) * (2 * both + 9e-4) / ((ma * ma + mb * mb + 1e-4) * (va + vb + 9e-4))
}
mean[] = sum(map[c, y, x] for c in 0..C, y in 0..H - 10, x in 0..W - 10) / f32(C * (H - 10) * (W - 10))
