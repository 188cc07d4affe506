# Samples feature maps at places from -1 to 1, with zeros outside.
input  a:    f32[B, C, H, W] pad 0
input  grid: f32[B, P, Q, 2]
output out:  f32[B, C, P, Q]

out[n, c, i, j] = {
  let x = ((grid[n, i, j, 0] + 1) * f32(W) - 1) / 2
  let y = ((grid[n, i, j, 1] + 1) * f32(H) - 1) / 2
  let x0 = i32(floor(x))
  let y0 = i32(floor(y))
  let u = x - floor(x)
  let v = y - floor(y)
  (1 - v) * ((1 - u) * a[n, c, y0, x0] + u * a[n, c, y0, x0 + 1]) +
    v * ((1 - u) * a[n, c, y0 + 1, x0] + u * a[n, c, y0 + 1, x0 + 1])
}
