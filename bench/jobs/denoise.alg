# Perona and Malik's diffusion, which smooths all but edges.
input  img:   f32[H, W]
param  steps: i32
output u:     f32[H, W] pad edge

fn flow(d) = d * exp(-100 * d * d)
u[y, x] = img[y, x]
repeat t in 0..steps {
  u.next[y, x] = u[y, x] + 0.2 * (flow(u[y - 1, x] - u[y, x]) + flow(u[y + 1, x] - u[y, x]) + flow(u[y, x - 1] - u[y, x]) + flow(u[y, x + 1] - u[y, x]))
}
