# A bit for each of a pixel's eight neighbours that is at least as bright.
input  img:  u8[H, W]
output code: u8[H - 2, W - 2]

const DY = [0, 0, 0, 1, 2, 2, 2, 1]
const DX = [0, 1, 2, 2, 2, 1, 0, 0]

code[y, x] = sum(u8(img[y + DY[k], x + DX[k]] >= img[y + 1, x + 1]) << k for k in 0..8)
