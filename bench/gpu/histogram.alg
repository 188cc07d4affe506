input  img:    u8[H, W]
output counts: i32[256]

counts[v] = 0
counts[img[y, x]] += 1 for y in 0..H, x in 0..W
