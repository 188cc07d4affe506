# rsqrt and hypot.

fn rsqrt(x) = 1 / sqrt(x)

# Sides whose squares could overflow or lose bits are scaled first. An infinite side beats a NaN.
fn scaled_hypot(x, y, limit, factor) = {
  let (larger, smaller) = if abs(x) > abs(y) then (abs(x), abs(y)) else (abs(y), abs(x))
  let (there, back) =
    if larger > limit then (1 / factor, factor)
    else if larger < 1 / limit then (factor, 1 / factor) else (1, 1)
  let (a, b) = (larger * there, smaller * there)
  if abs(x) == inf or abs(y) == inf then inf else sqrt(fma(a, a, b * b)) * back
}

fn hypot_f32(x: f32, y: f32) = scaled_hypot(x, y, exp2(60), exp2(90))
fn hypot_f64(x: f64, y: f64) = scaled_hypot(x, y, exp2(480), exp2(600))
