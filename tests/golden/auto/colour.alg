# White balance, a colour matrix, sharpening and a tone curve, on interleaved pixels.
input  raw:    u16[H, W, 3] pad edge
input  gain:   f32[3]
input  matrix: f32[3, 3]
output out:    u8[H, W, 3]

linear[y, x, c] = f32(raw[y, x, c]) * (1 / 65535) * gain[c]
mixed[y, x, c]  = sum(matrix[c, k] * linear[y, x, k] for k in 0..3)
soft[y, x, c]   = (mixed[y - 1, x, c] + mixed[y + 1, x, c] + mixed[y, x - 1, c] + mixed[y, x + 1, c]) * 0.25
sharp[y, x, c]  = clamp(2 * mixed[y, x, c] - soft[y, x, c], 0, 1)
out[y, x, c]    = u8(sqrt(sharp[y, x, c]) * 255 + 0.5)

# run: tegel auto $FILE H=2560 W=1536 --target x86-64-v3
