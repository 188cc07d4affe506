# A quarter turn clockwise.
input  img: u8[H, W, C]
output out: u8[W, H, C]

out[y, x, c] = img[H - 1 - x, y, c]
