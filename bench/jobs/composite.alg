# Lays an image with an alpha channel over an opaque one.
input  top:    u8[H, W, 4]
input  bottom: u8[H, W, 3]
output out:    u8[H, W, 3]

out[y, x, c] = {
  let alpha = i32(top[y, x, 3])
  u8((i32(top[y, x, c]) * alpha + i32(bottom[y, x, c]) * (255 - alpha) + 127) // 255)
}
