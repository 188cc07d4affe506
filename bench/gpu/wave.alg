# One step of the wave equation in three dimensions.
input  now:    f32[D, H, W] pad 0
input  before: f32[D, H, W]
output next:   f32[D, H, W]

around[z, y, x] = (now[z - 1, y, x] + now[z + 1, y, x] + now[z, y - 1, x] + now[z, y + 1, x] +
                   now[z, y, x - 1] + now[z, y, x + 1])
next[z, y, x] = 2 * now[z, y, x] - before[z, y, x] + 0.1 * (around[z, y, x] - 6 * now[z, y, x])
