input  img: f32[H, W] pad edge
output out: f32[H, W]

rows[y, x] = img[y, x - 1] + img[y, x] + img[y, x + 1]
out[y, x]  = rows[y - 1, x] + rows[y, x] + rows[y + 1, x]
