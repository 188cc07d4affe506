# Gray and Scott's reaction and diffusion, on a torus.
input  first_u: f32[H, W]
input  first_v: f32[H, W]
param  steps:   i32
output u:       f32[H, W] pad wrap
output v:       f32[H, W] pad wrap

fn laplace(f, y, x) = f[y - 1, x] + f[y + 1, x] + f[y, x - 1] + f[y, x + 1] - 4 * f[y, x]
u[y, x] = first_u[y, x]
v[y, x] = first_v[y, x]
repeat t in 0..steps {
  rate[y, x] = u[y, x] * v[y, x] * v[y, x]
  u.next[y, x] = u[y, x] + 0.16 * laplace(u, y, x) - rate[y, x] + 0.035 * (1 - u[y, x])
  v.next[y, x] = v[y, x] + 0.08 * laplace(v, y, x) + rate[y, x] - 0.1 * v[y, x]
}
