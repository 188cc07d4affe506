# One step of the heat equation in a block, whose faces keep their temperature.
input  u:    f64[D, H, W]
param  rate: f64
output next: f64[D, H, W]

next[z, y, x] = if 0 < z < D - 1 and 0 < y < H - 1 and 0 < x < W - 1 then
    u[z, y, x] + rate * (u[z - 1, y, x] + u[z + 1, y, x] + u[z, y - 1, x] + u[z, y + 1, x] +
                         u[z, y, x - 1] + u[z, y, x + 1] - 6 * u[z, y, x])
  else u[z, y, x]
