# Bicubic enlargement, as OpenCV does it.
input  img: f32[H, W] pad edge
output out: f32[OH, OW]

fn weight(d) = {
  let t = abs(d)
  if t <= 1 then (1.25 * t - 2.25) * t * t + 1 else ((-0.75 * t + 3.75) * t - 6) * t + 3
}
fn source(i, given, wanted) = (f32(i) + 0.5) * f32(given) / f32(wanted) - 0.5
wide[y, x] = {
  let at = source(x, W, OW)
  sum(weight(at - floor(at) - f32(k)) * img[y, index(floor(at)) + k] for k in -1..=2)
}
out[y, x] = {
  let at = source(y, H, OH)
  sum(weight(at - floor(at) - f32(k)) * wide[clamp(index(floor(at)) + k, 0, H - 1), x] for k in -1..=2)
}
