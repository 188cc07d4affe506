# A frame of video as RGB, by BT.601.
input  luma:   u8[H, W]
input  chroma: u8[H // 2, W // 2, 2] pad edge
output rgb:    u8[H, W, 3]

rgb[y, x, c] = {
  let l = 1.164 * max(f32(luma[y, x]) - 16, 0)
  let u = f32(chroma[y // 2, x // 2, 0]) - 128
  let v = f32(chroma[y // 2, x // 2, 1]) - 128
  u8(round([l + 1.596 * v, l - 0.813 * v - 0.391 * u, l + 2.018 * u][c]))
}
