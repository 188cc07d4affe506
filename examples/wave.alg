# Sound in a block whose faces are held still. `speed` is the squared Courant number, under 1/3.
input  start: f32[D, H, W]
input  speed: f32[D, H, W]
param  steps: i32 = 10
output u:     f32[D, H, W]
array  before: f32[D, H, W]

fn laplacian(f, z, y, x) = (f[z - 1, y, x] + f[z + 1, y, x] + f[z, y - 1, x] + f[z, y + 1, x] +
                            f[z, y, x - 1] + f[z, y, x + 1] - 6 * f[z, y, x])

u[z, y, x]      = start[z, y, x]
before[z, y, x] = start[z, y, x]
repeat t in 0..steps {
  u.next[z, y, x] = (2 * u[z, y, x] - before[z, y, x] +
    speed[z, y, x] * laplacian(u, z, y, x)) for z in 1..D - 1, y in 1..H - 1, x in 1..W - 1
  before.next[z, y, x] = u[z, y, x]
}
