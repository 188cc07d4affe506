# Chambolle's projection, which takes noise out of a picture and keeps its edges.
input  img:   f32[H, W]
param  steps: i32
output out:   f32[H, W]
array  p:     f32[H, W] pad 0
array  q:     f32[H, W] pad 0
array  u:     f32[H, W] pad edge

p[y, x] = 0
q[y, x] = 0
repeat t in 0..steps {
  u[y, x] = img[y, x] + (p[y, x] - p[y - 1, x]) + (q[y, x] - q[y, x - 1])
  down[y, x]  = u[y + 1, x] - u[y, x]
  right[y, x] = u[y, x + 1] - u[y, x]
  scale[y, x] = 1 / (1 + 2.5 * sqrt(down[y, x] * down[y, x] + right[y, x] * right[y, x]))
  p.next[y, x] = (p[y, x] + 0.25 * down[y, x]) * scale[y, x]
  q.next[y, x] = (q[y, x] + 0.25 * right[y, x]) * scale[y, x]
}
out[y, x] = img[y, x] + (p[y, x] - p[y - 1, x]) + (q[y, x] - q[y, x - 1])
