# Depths, stretched over their range and shown through a palette.
input  depth:   u16[H, W]
input  palette: u8[256, 3]
output out:     u8[H, W, 3]

low[]  = min(depth[y, x] for y in 0..H, x in 0..W)
high[] = max(depth[y, x] for y in 0..H, x in 0..W)
level[y, x]  = u8(round(f32(depth[y, x] - low[]) * (255 / f32(high[] - low[]))))
out[y, x, c] = palette[level[y, x], c]
