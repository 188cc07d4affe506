# Bilinear colour from a Bayer mosaic, whose first row is red, green, red.
input  raw: u8[H, W] pad reflect
output rgb: u8[H, W, 3]

fn at(y, x) = i32(raw[y, x])

rgb[y, x, c] = {
  let across = (at(y, x - 1) + at(y, x + 1) + 1) // 2
  let down = (at(y - 1, x) + at(y + 1, x) + 1) // 2
  let cross = (at(y, x - 1) + at(y, x + 1) + at(y - 1, x) + at(y + 1, x) + 2) // 4
  let corners = (at(y - 1, x - 1) + at(y - 1, x + 1) + at(y + 1, x - 1) + at(y + 1, x + 1) + 2) // 4
  u8(if y % 2 == 0 then (if x % 2 == 0 then [at(y, x), cross, corners][c] else [across, at(y, x), down][c])
     else (if x % 2 == 0 then [down, at(y, x), across][c] else [corners, cross, at(y, x)][c]))
}
