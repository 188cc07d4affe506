# A slice from its parallel projections, as in computed tomography.
input  views: f32[A, N] pad 0
input  angle: f32[A]
output slice: f32[N, N]

slice[y, x] = sum({
  let half = f32(N) / 2
  let at = (f32(x) - half) * cos(angle[a]) + (f32(y) - half) * sin(angle[a]) + half
  let i = i32(floor(at))
  views[a, i] + (views[a, i + 1] - views[a, i]) * (at - floor(at))
} for a in 0..A)
