# Ordered dithering to one bit a pixel, eight to a byte.
const bayer = [[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]]
input  img:  u8[H, W]
output bits: u8[H, W // 8]

on[y, x]   = img[y, x] > u8(16 * bayer[y % 4, x % 4] + 8)
bits[y, b] = sum(u8(on[y, 8 * b + k]) << u8(7 - k) for k in 0..8)
