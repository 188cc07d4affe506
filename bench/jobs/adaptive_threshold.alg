# Whether each pixel is brighter than the mean of its neighbourhood, less an offset.
input  img: u8[H, W] pad edge
param  radius: i32
param  offset: i32
output out: u8[H, W]

let area = (2 * radius + 1) * (2 * radius + 1)
rows[y, x]  = sum(i32(img[y, x + s]) for s in -radius..=radius)
total[y, x] = sum(rows[y + r, x] for r in -radius..=radius)
out[y, x]   = if i32(img[y, x]) > (total[y, x] + area // 2) // area - offset then 255 else 0
