# The darkest pixel within a disc.
const R = 6

input  img: u8[H, W] pad 255
output out: u8[H, W]

out[y, x] = min(img[y + r, x + s] for r in -R..=R, s in -R..=R where r * r + s * s <= R * R)
