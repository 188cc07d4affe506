# H.264's six-tap filter, which gives the samples between two columns.
input  luma: u8[H, W] pad edge
output half: u8[H, W]

half[y, x] = u8(clamp((sum([1, -5, 20, 20, -5, 1][k] * i32(luma[y, x + k - 2]) for k in 0..6) + 16) >> 5, 0, 255))
