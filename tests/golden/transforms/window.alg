input  img:  u8[16, 24] pad edge
output most: u8[16, 24]

most[y, x] = max(img[y + r, x + s] for r in -2..=2, s in -2..=2)
