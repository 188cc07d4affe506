# Each point's distance from a polyline.
input  point:    f32[N, 2]
input  path:     f32[M, 2]
output distance: f32[N]

fn squared(n, m) = {
  let ex = path[m + 1, 0] - path[m, 0]
  let ey = path[m + 1, 1] - path[m, 1]
  let px = point[n, 0] - path[m, 0]
  let py = point[n, 1] - path[m, 1]
  let t = clamp((px * ex + py * ey) / (ex * ex + ey * ey), 0, 1)
  pow(px - t * ex, 2) + pow(py - t * ey, 2)
}
distance[n] = sqrt(min(squared(n, m) for m in 0..M - 1))
