# A sensor's ten-bit pixels, of which four lie in five bytes, with their low bits last.
input  packed: u8[H, B]
output pixel:  u16[H, B // 5 * 4]

pixel[y, x] = u16(packed[y, x // 4 * 5 + x % 4]) << 2 |
              u16(packed[y, x // 4 * 5 + 4] >> u8(2 * (x % 4)) & 3)
