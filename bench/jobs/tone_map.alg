# Bright scenes for an ordinary screen.
input  light:    f32[H, W, 3]
param  exposure: f32
output out:      u8[H, W, 3]

luma[y, x]   = 0.2126 * light[y, x, 0] + 0.7152 * light[y, x, 1] + 0.0722 * light[y, x, 2]
out[y, x, c] = u8(255 * pow(light[y, x, c] * exposure / (1 + luma[y, x] * exposure), 1 / 2.2))
