# The peak signal-to-noise ratio of two pictures, in decibels.
input  a: u8[H, W, C]
input  b: u8[H, W, C]
output ratio: f64[]

gap[y, x, c] = i32(a[y, x, c]) - i32(b[y, x, c])
ratio[] = 10 * log10(255 * 255 * f64(H * W * C) /
                     f64(sum(gap[y, x, c] * gap[y, x, c] for y in 0..H, x in 0..W, c in 0..C)))
