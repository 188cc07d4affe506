# The greatest of each window of 3 x 3, at every other place.
input  img: f32[N, C, H, W] pad -inf
output out: f32[N, C, (H + 1) // 2, (W + 1) // 2]

out[n, c, y, x] = max(img[n, c, 2 * y + r, 2 * x + s] for r in -1..=1, s in -1..=1)
