# A wall of glazed tiles, each with a Julia set of its own: the demo's sample picture.
param  height: i32 = 1280
param  width:  i32 = 1920
output picture: f32[3, height, width]

const SIDE = 320
const STEPS = 24
const cobalt = [0.05, 0.16, 0.52]
const glaze  = [0.95, 0.94, 0.88]
const grout  = [0.58, 0.55, 0.50]

fn mix(a, b, t) = a + (b - a) * t
# From -1 to 1 across a tile.
fn within(p) = (f32(p % SIDE) + 0.5) * 2 / SIDE - 1

angle[y, x] = 1.1 + 0.172 * f32(y // SIDE * 6 + x // SIDE)
shift_re[y, x], shift_im[y, x] = (0.76 * cos(angle[y, x]), 0.76 * sin(angle[y, x]))

# `ink` grows with every step that a point stays near, and smoothly, so no bands show.
re[y, x], im[y, x], ink[y, x] = (1.5 * within(x), 1.5 * within(y), 0.0)
re[y, x], im[y, x], ink[y, x] = {
  let (a, b) = (clamp(re[y, x], -99, 99), clamp(im[y, x], -99, 99))
  (a * a - b * b + shift_re[y, x], 2 * a * b + shift_im[y, x], ink[y, x] + 1 / (1 + a * a + b * b))
} for t in 0..STEPS

picture[c, y, x] = {
  let painted = mix(f32(glaze[c]), cobalt[c], clamp((ink[y, x] - 0.8) / 7, 0, 1))
  let edge = max(abs(within(x)), abs(within(y)))
  mix(painted, grout[c], clamp((edge - 0.96) * 50, 0, 1))
}
