# Undoes a lens's distortion, by a map of where each pixel comes from.
input  img:  u8[H, W] pad 0
input  from: f32[H, W, 2]
output out:  u8[H, W]

out[y, x] = {
  let u = from[y, x, 0]; let v = from[y, x, 1]
  let i = i32(floor(v)); let j = i32(floor(u))
  let a = v - floor(v); let b = u - floor(u)
  let top = f32(img[i, j]) * (1 - b) + f32(img[i, j + 1]) * b
  let bottom = f32(img[i + 1, j]) * (1 - b) + f32(img[i + 1, j + 1]) * b
  u8(round(top * (1 - a) + bottom * a))
}
