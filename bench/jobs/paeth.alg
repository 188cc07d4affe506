# The Paeth filter of PNG.
input  img: u8[H, W, C] pad 0
output out: u8[H, W, C]

fn predict(a, b, c) = {
  let p = a + b - c
  let pa = abs(p - a); let pb = abs(p - b); let pc = abs(p - c)
  if pa <= pb and pa <= pc then a else if pb <= pc then b else c
}
out[y, x, c] = img[y, x, c] - u8(
  predict(i32(img[y, x - 1, c]), i32(img[y - 1, x, c]), i32(img[y - 1, x - 1, c])))
