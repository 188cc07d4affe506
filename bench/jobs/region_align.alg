# Pools each box of a feature map to 7 by 7, from four bilinear samples in each cell.
input  a:     f32[H, W, C] pad edge
input  boxes: f32[N, 4]
output out:   f32[N, 7, 7, C]

fn sample(y, x, c) = {
  let y0 = i32(floor(y))
  let x0 = i32(floor(x))
  let v = y - floor(y)
  let u = x - floor(x)
  (1 - v) * (1 - u) * a[y0, x0, c] + (1 - v) * u * a[y0, x0 + 1, c] +
    v * (1 - u) * a[y0 + 1, x0, c] + v * u * a[y0 + 1, x0 + 1, c]
}
fn along(from, to, cell, part) = from + (to - from) * (f32(2 * cell + part) + 0.5) / 14

out[n, i, j, c] = sum(
  sample(along(boxes[n, 0], boxes[n, 2], i, r), along(boxes[n, 1], boxes[n, 3], j, s), c)
  for r in 0..2, s in 0..2) / 4
