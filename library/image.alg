# Pictures, as [height, width, channels] of u8, u16 or floats. Each function is OpenCV's, with its
# default border. Arithmetic is in f32, and an integer result is rounded to the nearest.

# The value in the type of `like`.
fn _pixel(v, like: T[H, W, C]) = T(if f32(T(0.5)) == 0 then round(v) else v)

fn gaussian(a: T[H, W, C], sigma: f32, radius) {
  require radius >= 0
  output out: T[H, W, C]
  array  padded: T[H, W, C] pad reflect
  padded[y, x, c] = a[y, x, c]
  bell[r] = exp(-f32(r * r) / (2 * sigma * sigma))
  total[] = sum(bell[r] for r in -radius..=radius)
  taps[r] = bell[r] / total[]
  rows[y, x, c] = sum(taps[r] * f32(padded[y + r, x, c]) for r in -radius..=radius)
  both[y, x, c] = sum(taps[s] * rows[y, x + s, c] for s in -radius..=radius)
  out[y, x, c]  = _pixel(both[y, x, c], a)
}

fn box(a: T[H, W, C], radius) {
  require radius >= 0
  output out: T[H, W, C]
  array  padded: T[H, W, C] pad reflect
  padded[y, x, c] = a[y, x, c]
  out[y, x, c] = _pixel(
    sum(f32(padded[y + r, x + s, c]) for s in -radius..=radius, r in -radius..=radius) *
    (1 / f32((2 * radius + 1) * (2 * radius + 1))), a)
}

# Morphology, by a square of side 2 * radius + 1

fn dilate(a: T[H, W, C], radius) {
  require radius >= 0
  output out: T[H, W, C]
  array  padded: T[H, W, C] pad edge
  padded[y, x, c] = a[y, x, c]
  rows[y, x, c] = max(padded[y + r, x, c] for r in -radius..=radius)
  out[y, x, c]  = max(rows[y, x + s, c] for s in -radius..=radius)
}

fn erode(a: T[H, W, C], radius) {
  require radius >= 0
  output out: T[H, W, C]
  array  padded: T[H, W, C] pad edge
  padded[y, x, c] = a[y, x, c]
  rows[y, x, c] = min(padded[y + r, x, c] for r in -radius..=radius)
  out[y, x, c]  = min(rows[y, x + s, c] for s in -radius..=radius)
}

fn opening(a: T[H, W, C], radius) {
  output out: T[H, W, C]
  eroded = erode(a, radius)
  out    = dilate(eroded, radius)
}

fn closing(a: T[H, W, C], radius) {
  output out: T[H, W, C]
  dilated = dilate(a, radius)
  out     = erode(dilated, radius)
}

# Resampling

fn _mix(a, b, t) = a + (b - a) * t

# The pixel at or before the centre of pixel i of `to`, among `from`, and how far on the centre is.
fn _source(i, from, to) = {
  let at = (f64(i) + 0.5) * (f64(from) / f64(to)) - 0.5
  (clamp(i32(floor(at)), -1, i32(from) - 1), f32(at - floor(at)))
}

# Bilinear, with no smoothing before it shrinks.
fn resize(a: T[H, W, C], height, width) {
  require H > 0 and W > 0 and H < 1 << 30 and W < 1 << 30
  output out: T[height, width, C]
  array  padded: T[H, W, C] pad edge
  padded[y, x, c] = a[y, x, c]
  rows[y, x, c] = {
    let (left, across) = _source(x, W, width)
    _mix(f32(padded[y, left, c]), f32(padded[y, left + 1, c]), across)
  }
  out[y, x, c] = {
    let (top, down) = _source(y, H, height)
    _pixel(_mix(rows[top, x, c], rows[top + 1, x, c], down), a)
  }
}

# The value between four pixels, where those outside are 0.
fn _bilinear(a, y, x, c) = {
  let (top, left) = (floor(y), floor(x))
  let (i, j) = (i32(clamp(top, -2, 1e9)), i32(clamp(left, -2, 1e9)))
  _mix(_mix(f32(a[i, j, c]), f32(a[i, j + 1, c]), x - left),
       _mix(f32(a[i + 1, j, c]), f32(a[i + 1, j + 1, c]), x - left), y - top)
}

fn _row(m, i, y, x) = m[i, 0] * f32(x) + (m[i, 1] * f32(y) + m[i, 2])

# The matrix takes a result's (x, y, 1) to where it comes from, as with WARP_INVERSE_MAP.
fn warp_affine(a: T[H, W, C], m: f32[2, 3], height, width) {
  output out: T[height, width, C]
  array  padded: T[H, W, C] pad 0
  padded[y, x, c] = a[y, x, c]
  out[y, x, c] = _pixel(_bilinear(padded, _row(m, 1, y, x), _row(m, 0, y, x), c), a)
}

fn warp_perspective(a: T[H, W, C], m: f32[3, 3], height, width) {
  output out: T[height, width, C]
  array  padded: T[H, W, C] pad 0
  padded[y, x, c] = a[y, x, c]
  out[y, x, c] = {
    let near = 1 / _row(m, 2, y, x)
    _pixel(_bilinear(padded, _row(m, 1, y, x) * near, _row(m, 0, y, x) * near, c), a)
  }
}

# Pyramids

fn pyramid_down(a: T[H, W, C]) {
  output out: T[(H + 1) // 2, (W + 1) // 2, C]
  array  padded: T[H, W, C] pad reflect
  padded[y, x, c] = a[y, x, c]
  rows[y, x, c] = sum([1, 4, 6, 4, 1][r + 2] * f32(padded[2 * y + r, x, c]) for r in -2..=2)
  both[y, x, c] = sum([1, 4, 6, 4, 1][s + 2] * rows[y, 2 * x + s, c] for s in -2..=2)
  out[y, x, c]  = _pixel(both[y, x, c] / 256, a)
}

# Zeros go between the pixels, so the first edge is reflected and the last repeated.
fn _doubled(before, at, after, i) = if i % 2 == 0 then before + 6 * at + after else 4 * (at + after)
fn _before(i, extent) = clamp(abs(i // 2 - 1), 0, extent - 1)
fn _after(i, extent) = min(i // 2 + 1, extent - 1)

fn pyramid_up(a: T[H, W, C]) {
  output out: T[2 * H, 2 * W, C]
  rows[y, x, c] =
    _doubled(f32(a[_before(y, H), x, c]), f32(a[y // 2, x, c]), f32(a[_after(y, H), x, c]), y)
  out[y, x, c] = _pixel(
    _doubled(rows[y, _before(x, W), c], rows[y, x // 2, c], rows[y, _after(x, W), c], x) / 64, a)
}

# Colours. These take and give the floats of one pixel, from 0 to 1.

fn gray(r, g, b) = 0.299 * r + 0.587 * g + 0.114 * b

fn rgb_to_ycbcr(r, g, b) = {
  let y = gray(r, g, b)
  (y, 0.5 + (b - y) / 1.772, 0.5 + (r - y) / 1.402)
}

fn ycbcr_to_rgb(y, cb, cr) = {
  let (r, b) = (y + 1.402 * (cr - 0.5), y + 1.772 * (cb - 0.5))
  (r, (y - 0.299 * r - 0.114 * b) / 0.587, b)
}

# A hue is in degrees.
fn rgb_to_hsv(r, g, b) = {
  let v = max(r, g, b)
  let range = v - min(r, g, b)
  let sixths = if v == r then g - b else if v == g then 2 * range + b - r else 4 * range + r - g
  let h = if range > 0 then 60 * sixths / range else 0
  (if h < 0 then h + 360 else h, if v > 0 then range / v else 0, v)
}

fn _from_hue(h, s, v, n) = {
  let k = n + h / 60 - 6 * floor((n + h / 60) / 6)
  v - v * s * clamp(min(k, 4 - k), 0, 1)
}
fn hsv_to_rgb(h, s, v) = (_from_hue(h, s, v, 5), _from_hue(h, s, v, 3), _from_hue(h, s, v, 1))

fn srgb_to_linear(v) = if v <= 0.04045 then v / 12.92 else pow((v + 0.055) / 1.055, 2.4)
fn linear_to_srgb(v) = if v <= 0.0031308 then 12.92 * v else 1.055 * pow(v, 1 / 2.4) - 0.055
