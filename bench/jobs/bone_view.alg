# The brightest point along each ray through a CT scan, in a window of densities.
input  scan:  i16[D, H, W]
param  level: f32
param  width: f32
output view:  u8[D, W]

view[z, x] = u8(clamp((f32(max(scan[z, y, x] for y in 0..H)) - level) / width + 0.5, 0, 1) * 255)
