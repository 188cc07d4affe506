# The Mandelbrot set: how many steps each point takes to escape.
param  limit: i32
output count: i32[H, W]

re[y, x], im[y, x], steps[y, x] = (f32(0), f32(0), i32(0))
re[y, x], im[y, x], steps[y, x] = {
  let a = re[y, x]
  let b = im[y, x]
  if a * a + b * b > 4 then (a, b, steps[y, x])
  else (a * a - b * b + (3 * f32(x) / f32(W) - 2), 2 * a * b + (2 * f32(y) / f32(H) - 1), steps[y, x] + 1)
} for k in 0..limit
count[y, x] = steps[y, x]
