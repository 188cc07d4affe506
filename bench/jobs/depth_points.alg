# Turns a depth picture into points in space.
input  depth: u16[H, W]
param  focal: f32
output point: f32[H, W, 3]

point[y, x, c] = {
  let z = f32(depth[y, x]) * 0.001
  [(f32(x) - f32(W) / 2) * z / focal, (f32(y) - f32(H) / 2) * z / focal, z][c]
}
