# Whether each point is inside a polygon, by counting the edges that a ray from it crosses.
input  points:  f32[N, 2]
input  corners: f32[V, 2]
output inside:  bool[N]

fn crosses(n, a, b) = {
  let x = points[n, 0]; let y = points[n, 1]
  let xa = corners[a, 0]; let ya = corners[a, 1]
  let xb = corners[b, 0]; let yb = corners[b, 1]
  (ya > y) != (yb > y) and x < (xb - xa) * (y - ya) / (yb - ya) + xa
}
inside[n] = sum(i32(crosses(n, v, (v + 1) % V)) for v in 0..V) % 2 == 1
