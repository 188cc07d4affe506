# Moves channels into space, as the last layer of a super-resolution network does.
const R = 2
input  x: f32[C, H, W]
output y: f32[C // (R * R), H * R, W * R]

y[c, i, j] = x[c * R * R + i % R * R + j % R, i // R, j // R]
