# Heat spreading through an insulated plate.
input  start: f32[H, W]
param  rate:  f32 = 0.2
param  steps: i32 = 10
output u:     f32[H, W] pad edge

u[y, x] = start[y, x]
repeat t in 0..steps {
  around[y, x] = (u[y - 1, x] + u[y + 1, x]) + (u[y, x - 1] + u[y, x + 1])
  u.next[y, x] = u[y, x] + rate * (around[y, x] - 4 * u[y, x])
}
