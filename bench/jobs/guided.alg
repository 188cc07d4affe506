# The guided filter, of a picture by itself.
import "image.alg"
input  img: f32[H, W, 1]
output out: f32[H, W, 1]

array square: f32[H, W, 1]
array gain:   f32[H, W, 1]
array offset: f32[H, W, 1]
square[y, x, c] = img[y, x, c] * img[y, x, c]
mean  = box(img, 4)
power = box(square, 4)
gain[y, x, c] = { let v = power[y, x, c] - mean[y, x, c] * mean[y, x, c]; v / (v + 0.01) }
offset[y, x, c] = mean[y, x, c] * (1 - gain[y, x, c])
a = box(gain, 4)
b = box(offset, 4)
out[y, x, c] = a[y, x, c] * img[y, x, c] + b[y, x, c]
