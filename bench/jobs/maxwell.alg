# Yee's scheme for a light wave in a plane.
input  first: f32[H, W]
input  speed: f32[H, W]
param  steps: i32
output e:     f32[H, W] pad 0
array  hx:    f32[H, W] pad 0
array  hy:    f32[H, W] pad 0

e[y, x]  = first[y, x]
hx[y, x] = 0
hy[y, x] = 0
repeat t in 0..steps {
  hx.next[y, x] = hx[y, x] - 0.5 * (e[y + 1, x] - e[y, x])
  hy.next[y, x] = hy[y, x] + 0.5 * (e[y, x + 1] - e[y, x])
  curl[y, x]    = (hy.next[y, x] - hy.next[y, x - 1]) - (hx.next[y, x] - hx.next[y - 1, x])
  e.next[y, x]  = e[y, x] + speed[y, x] * curl[y, x]
}
