# Doubles the size, bilinearly.
input  img: f32[C, H, W] pad edge
output out: f32[C, 2 * H, 2 * W]

fn near(i) = i // 2
fn far(i) = i // 2 - 1 + 2 * (i % 2)

across[c, y, x] = 0.75 * img[c, y, near(x)] + 0.25 * img[c, y, far(x)]
out[c, y, x]    = 0.75 * across[c, near(y), x] + 0.25 * across[c, far(y), x]
