# How far each ray from the origin goes before it meets a sphere.
input  ray:    f32[N, 3]
input  sphere: f32[S, 4]
output depth:  f32[N]

fn hit(n, s) = {
  let along = sum(ray[n, k] * sphere[s, k] for k in 0..3)
  let inside = along * along - sum(sphere[s, k] * sphere[s, k] for k in 0..3) + pow(sphere[s, 3], 2)
  if inside > 0 and along > 0 then along - sqrt(inside) else 1000
}
depth[n] = min(hit(n, s) for s in 0..S)
