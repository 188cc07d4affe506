# Burgers' equation on a line, with Rusanov's flux.
input  first: f32[N]
param  steps: i32
output u:     f32[N] pad edge

u[i] = first[i]
repeat t in 0..steps {
  flux[i] = (0.25 * (u[i] * u[i] + u[i + 1] * u[i + 1]) -
             0.5 * max(abs(u[i]), abs(u[i + 1])) * (u[i + 1] - u[i]))
  u.next[i] = u[i] - 0.4 * (flux[i] - flux[i - 1])
}
