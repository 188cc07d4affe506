# Contrast-limited histogram equalisation on a grid of 8 by 8 tiles, as OpenCV's.
input  img:   u8[H, W]
param  limit: f32 = 2
output out:   u8[H, W]
require H % 8 == 0 and W % 8 == 0

let TH = H // 8
let TW = W // 8
let most = max(i32(limit * f32(TH * TW) / 256), 1)

array counts: i32[8, 8, 256]
counts[i, j, v] = 0
counts[i, j, img[i * TH + y, j * TW + x]] += 1 for y in 0..TH, x in 0..TW

excess[i, j] = sum(max(counts[i, j, v] - most, 0) for v in 0..256)

array below: i32[8, 8, 256]
below[i, j, v] = {
  let rest = excess[i, j] % 256
  let gap = max(256 // rest, 1)
  let extra = if i32(v) % gap == 0 and i32(v) // gap < rest then 1 else 0
  min(counts[i, j, v], most) + excess[i, j] // 256 + extra
}
below[i, j, v] += below[i, j, v - 1] for v in 1..256

array table: f32[8, 8, 256] pad edge
table[i, j, v] = round(f32(below[i, j, v]) * (255 / f32(TH * TW)))

out[y, x] = {
  let fy = f32(y) / f32(TH) - 0.5
  let fx = f32(x) / f32(TW) - 0.5
  let i = i32(floor(fy))
  let j = i32(floor(fx))
  let a = fy - floor(fy)
  let b = fx - floor(fx)
  let v = img[y, x]
  let top = table[i, j, v] * (1 - b) + table[i, j + 1, v] * b
  let bottom = table[i + 1, j, v] * (1 - b) + table[i + 1, j + 1, v] * b
  u8(round(top * (1 - a) + bottom * a))
}
