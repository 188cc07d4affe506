# Where a frame has changed, without the specks, from the library.
import "image.alg"

input  frame:  u8[H, W, 1]
input  before: u8[H, W, 1]
output mask:   u8[H, W, 1]
array  moved:  u8[H, W, 1]

moved[y, x, c] = if abs(i32(frame[y, x, c]) - i32(before[y, x, c])) > 25 then 255 else 0
opened = opening(moved, 1)
mask   = dilate(opened, 3)
