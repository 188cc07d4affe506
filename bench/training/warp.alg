# Samples an image bilinearly, where a flow field says.
input  img:  f32[C, H, W] pad edge
input  flow: f32[2, H, W]
output out:  f32[C, H, W]

fn lerp(a, b, t) = a + (b - a) * t

out[c, y, x] = {
  let (u, v) = (f32(x) + flow[0, y, x], f32(y) + flow[1, y, x])
  let (i, j) = (i32(floor(v)), i32(floor(u)))
  let (fy, fx) = (v - floor(v), u - floor(u))
  lerp(lerp(img[c, i, j], img[c, i, j + 1], fx), lerp(img[c, i + 1, j], img[c, i + 1, j + 1], fx), fy)
}
