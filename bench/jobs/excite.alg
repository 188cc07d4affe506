# Squeeze and excitation, channels first.
input  a:    f32[B, C, H, W]
input  down: f32[R, C]
input  up:   f32[C, R]
output out:  f32[B, C, H, W]

mean[n, c]   = sum(a[n, c, y, x] for y in 0..H, x in 0..W) / f32(H * W)
hidden[n, r] = max(sum(down[r, c] * mean[n, c] for c in 0..C), 0)
gate[n, c]   = sigmoid(sum(up[c, r] * hidden[n, r] for r in 0..R))
out[n, c, y, x] = a[n, c, y, x] * gate[n, c]
