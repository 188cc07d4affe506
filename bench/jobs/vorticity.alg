# The size of a flow's curl, by central differences on a torus.
input  v:    f32[3, D, H, W] pad wrap
output size: f32[D, H, W]

size[z, y, x] = {
  let a = v[2, z, y + 1, x] - v[2, z, y - 1, x] - (v[1, z + 1, y, x] - v[1, z - 1, y, x])
  let b = v[0, z + 1, y, x] - v[0, z - 1, y, x] - (v[2, z, y, x + 1] - v[2, z, y, x - 1])
  let c = v[1, z, y, x + 1] - v[1, z, y, x - 1] - (v[0, z, y + 1, x] - v[0, z, y - 1, x])
  sqrt(a * a + b * b + c * c) / 2
}
