# Four octaves of gradient noise.
input  order: i32[256]
input  slope: f32[256, 2]
param  scale: f32
output out:   f32[H, W]

fn fade(t) = t * t * t * (t * (t * 6 - 15) + 10)
fn mix(a, b, t) = a + (b - a) * t
fn corner(i, j, dy, dx) = {
  let h = order[(order[i & 255] + j) & 255] & 255
  slope[h, 0] * dy + slope[h, 1] * dx
}
fn noise(y, x) = {
  let i = i32(floor(y))
  let j = i32(floor(x))
  let dy = y - floor(y)
  let dx = x - floor(x)
  let top = mix(corner(i, j, dy, dx), corner(i, j + 1, dy, dx - 1), fade(dx))
  let bottom = mix(corner(i + 1, j, dy - 1, dx), corner(i + 1, j + 1, dy - 1, dx - 1), fade(dx))
  mix(top, bottom, fade(dy))
}

out[y, x] = sum(noise(f32(y) * scale * f32(1 << o), f32(x) * scale * f32(1 << o)) / f32(1 << o) for o in 0..4)
