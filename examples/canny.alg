# Canny's edges, as OpenCV finds them: weak edges count if they lead to a strong one, however far.
input  img:   u8[H, W] pad edge
param  low:   i16 = 50
param  high:  i16 = 150
output edges: u8[H, W]

array size: i16[H, W] pad 0
array kind: u8[H, W] pad 0  # 1 for a weak edge, 3 for a strong one

fn at(y, x) = i16(img[y, x])
dx[y, x] = sum([1, 2, 1][r + 1] * (at(y + r, x + 1) - at(y + r, x - 1)) for r in -1..=1)
dy[y, x] = sum([1, 2, 1][s + 1] * (at(y + 1, x + s) - at(y - 1, x + s)) for s in -1..=1)
size[y, x] = abs(dx[y, x]) + abs(dy[y, x])

kind[y, x] = {
  let m = size[y, x]
  let (across, down) = (abs(dx[y, x]), abs(dy[y, x]))
  let flat = i16((i32(across) * 27146) >> 16)  # times the tangent of 22.5 degrees
  let level = down <= flat
  let steep = down > flat + 2 * across
  let falls = (dx[y, x] ^ dy[y, x]) >= 0
  let rival = (
    if level then max(size[y, x - 1], size[y, x + 1] - 1)
    else if steep then max(size[y - 1, x], size[y + 1, x] - 1)
    else if falls then max(size[y - 1, x - 1], size[y + 1, x + 1])
    else max(size[y - 1, x + 1], size[y + 1, x - 1]))
  if m <= max(rival, low) then 0 else if m > high then 3 else 1
}

# The edges grow a pixel in each step. A byte holds eight rows, so a step touches little memory.
let BANDS = (H + 7) // 8
array weak: u8[BANDS, W]
array on:   u8[BANDS, W] pad 0

weak[b, x] = sum((kind[8 * b + r, x] & 1) << r for r in 0..8)
on[b, x]   = sum((kind[8 * b + r, x] >> 1) << r for r in 0..8)
grew[]     = true
repeat t in 0..H * W while grew[] {
  wide[b, x]    = on[b, x - 1] | on[b, x] | on[b, x + 1]
  on.next[b, x] = weak[b, x] & (wide[b, x] | wide[b, x] << 1 | wide[b, x] >> 1 |
                                wide[b - 1, x] >> 7 | wide[b + 1, x] << 7)
  grew.next[]   = any(on.next[b, x] != on[b, x] for b in 0..BANDS, x in 0..W)
}
edges[y, x] = 255 * (on[y // 8, x] >> y % 8 & 1)
