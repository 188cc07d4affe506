# Hue in degrees, saturation and value.
input  rgb: f32[H, W, 3]
output hsv: f32[H, W, 3]

hsv[y, x, c] = {
  let r = rgb[y, x, 0]; let g = rgb[y, x, 1]; let b = rgb[y, x, 2]
  let value = max(r, g, b)
  let spread = value - min(r, g, b)
  let scale = 60 / (spread + 1e-7)
  let hue = if value == r then (g - b) * scale else if value == g then (b - r) * scale + 120 else (r - g) * scale + 240
  [if hue < 0 then hue + 360 else hue, spread / (value + 1e-7), value][c]
}
