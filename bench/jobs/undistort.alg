# Takes the barrel distortion out of a picture.
input  img: u8[H, W, 3] pad 0
param  k:   f32
output out: u8[H, W, 3]

fn mix(a, b, t) = a + (b - a) * t

out[y, x, c] = {
  let u = (f32(x) - f32(W) / 2) / f32(W)
  let v = (f32(y) - f32(H) / 2) / f32(W)
  let gain = (1 + k * (u * u + v * v)) * f32(W)
  let sx = u * gain + f32(W) / 2
  let sy = v * gain + f32(H) / 2
  let i = i32(floor(sy))
  let j = i32(floor(sx))
  let top    = mix(f32(img[i, j, c]), f32(img[i, j + 1, c]), sx - floor(sx))
  let bottom = mix(f32(img[i + 1, j, c]), f32(img[i + 1, j + 1, c]), sx - floor(sx))
  u8(round(mix(top, bottom, sy - floor(sy))))
}
