# A box filter of any radius, from a summed-area table.
const R = 7
input  img: u8[H, W]
output out: u8[H - 2 * R - 1, W - 2 * R - 1]

along[y, x] = u32(img[y, x])
along[y, x] += along[y, x - 1] for x in 1..W
table[y, x] = along[y, x]
table[y, x] += table[y - 1, x] for y in 1..H

const SIDE = 2 * R + 1
out[y, x] = u8((table[y + SIDE, x + SIDE] - table[y, x + SIDE] - table[y + SIDE, x] + table[y, x]) // (SIDE * SIDE))

# run: tegel auto $FILE H=2560 W=1536 --target x86-64-v3
