# Carries smoke along a steady wind, by looking back along it from each cell.
input  start: f32[H, W]
input  wind:  f32[2, H, W]
param  steps: i32
output smoke: f32[H, W] pad edge

smoke[y, x] = start[y, x]
repeat t in 0..steps {
  smoke.next[y, x] = {
    let fy = f32(y) - wind[0, y, x]
    let fx = f32(x) - wind[1, y, x]
    let i = i32(floor(fy))
    let j = i32(floor(fx))
    let v = fy - floor(fy)
    let u = fx - floor(fx)
    0.99 * ((1 - v) * ((1 - u) * smoke[i, j] + u * smoke[i, j + 1]) +
      v * ((1 - u) * smoke[i + 1, j] + u * smoke[i + 1, j + 1]))
  }
}
