# For each block of 16 x 16, which of 81 nearby blocks of the last frame is most like it.
input  now:    u8[H, W]
input  before: u8[H, W] pad edge
output best:   i32[H // 16, W // 16]

sad[by, bx, dy, dx] = sum(
  abs(i32(now[16 * by + y, 16 * bx + x]) - i32(before[16 * by + y + dy, 16 * bx + x + dx]))
  for y in 0..16, x in 0..16)
best[by, bx] = i32(argmin(sad[by, bx, k // 9 - 4, k % 9 - 4] for k in 0..81))
