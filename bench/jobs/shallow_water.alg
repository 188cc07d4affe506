# Waves in a periodic basin.
input  start:  f32[H, W]
param  steps:  i32
output height: f32[H, W] pad wrap
array  u:      f32[H, W] pad wrap
array  v:      f32[H, W] pad wrap

height[y, x] = start[y, x]
u[y, x] = 0
v[y, x] = 0
repeat t in 0..steps {
  u.next[y, x] = u[y, x] - 0.1 * (height[y, x + 1] - height[y, x])
  v.next[y, x] = v[y, x] - 0.1 * (height[y + 1, x] - height[y, x])
  height.next[y, x] = height[y, x] - 0.1 * (u.next[y, x] - u.next[y, x - 1] + v.next[y, x] - v.next[y - 1, x])
}
