# Two outputs that share their producers.
input  img: f32[H, W] pad edge
output strength: f32[H, W]
output angle:    f32[H, W]

soft[y, x] = sum(img[y + r, x + s] for r in -1..=1, s in -1..=1) * (1 / 9)
dx[y, x] = soft[y, x + 1] - soft[y, x - 1]
dy[y, x] = soft[y + 1, x] - soft[y - 1, x]
strength[y, x] = sqrt(dx[y, x] * dx[y, x] + dy[y, x] * dy[y, x])
angle[y, x]    = atan2(dy[y, x], dx[y, x])

# run: tegel auto $FILE H=2560 W=1536 --target x86-64-v3
