# The brightness of a webcam's frame, mirrored.
input  frame: u8[H, W, 2]
output grey:  u8[H, W]

grey[y, x] = frame[y, W - 1 - x, 0]
