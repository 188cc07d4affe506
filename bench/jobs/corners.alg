# The smaller eigenvalue of the gradients' covariance, as Shi and Tomasi's corners use.
input  img:   f32[H, W] pad reflect
output score: f32[H, W]
array  dx:    f32[H, W] pad reflect
array  dy:    f32[H, W] pad reflect

dx[y, x] = sum([1, 2, 1][r + 1] * (img[y + r, x + 1] - img[y + r, x - 1]) for r in -1..=1) / 12
dy[y, x] = sum([1, 2, 1][s + 1] * (img[y + 1, x + s] - img[y - 1, x + s]) for s in -1..=1) / 12
fn box(f, g, y, x) = sum(f[y + r, x + s] * g[y + r, x + s] for r in -1..=1, s in -1..=1)
score[y, x] = {
  let a = box(dx, dx, y, x) / 2; let b = box(dx, dy, y, x); let c = box(dy, dy, y, x) / 2
  a + c - sqrt((a - c) * (a - c) + b * b)
}
