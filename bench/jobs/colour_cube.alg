# Colour grading through a cube of 17 points a side, interpolated along each axis.
input  img:  u8[H, W, 3]
input  cube: f32[17, 17, 17, 3]
output out:  u8[H, W, 3]

fn mix(a, b, t) = a + (b - a) * t
out[y, x, c] = {
  let (r, g, b) = (img[y, x, 0], img[y, x, 1], img[y, x, 2])
  let (i, j, k) = (index(r >> 4), index(g >> 4), index(b >> 4))
  let (u, v, w) = (f32(r & 15) / 16, f32(g & 15) / 16, f32(b & 15) / 16)
  let near = mix(mix(cube[i, j, k, c], cube[i, j, k + 1, c], w),
                 mix(cube[i, j + 1, k, c], cube[i, j + 1, k + 1, c], w), v)
  let far  = mix(mix(cube[i + 1, j, k, c], cube[i + 1, j, k + 1, c], w),
                 mix(cube[i + 1, j + 1, k, c], cube[i + 1, j + 1, k + 1, c], w), v)
  u8(mix(near, far, u) * 255)
}
