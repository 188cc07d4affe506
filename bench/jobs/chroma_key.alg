# Replaces a green screen, with a soft edge.
input  front: u8[H, W, 3]
input  back:  u8[H, W, 3]
output out:   u8[H, W, 3]

green[y, x] = f32(front[y, x, 1]) - f32(max(front[y, x, 0], front[y, x, 2]))
alpha[y, x] = clamp((green[y, x] - 10) * 0.025, 0, 1)
out[y, x, c] = u8(f32(front[y, x, c]) + alpha[y, x] * (f32(back[y, x, c]) - f32(front[y, x, c])) + 0.5)
