# The channels' counts do not wait for each other, so each step takes all three.
input  img:   u8[H, W, 3]
output count: i32[3, 256]

count[c, v] = 0
count[c, img[y, x, c]] += 1 for y in 0..H, x in 0..W

# run: tegel auto $FILE H=1080 W=1920 --target x86-64-v3
