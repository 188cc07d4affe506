# run: tegel compile $FILE --emit tile --target x86-64-v3
input  img: u8[H, W]
output out: u8[H, W]
output sums: u32[W]

wide[y, x] = u16(img[y, x])
rows[y, x] = wide[y, x] + wide[y, x + 1]
out[y, x]  = u8((rows[y, x] + rows[y, x]) // 4)

require H > 0
sums[x] = 0
sums[x - 1] += u32(img[0, x]) for x in 0..W
