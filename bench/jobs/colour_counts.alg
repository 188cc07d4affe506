# A histogram of each channel.
input  img:   u8[H, W, 3]
output count: i32[3, 256]

count[c, v] = 0
count[c, img[y, x, c]] += 1 for y in 0..H, x in 0..W
