# A photograph as a network takes it: resized, normalised, and channels first.
import "image.alg"
const mean = [0.485, 0.456, 0.406]
const deviation = [0.229, 0.224, 0.225]
input  img: u8[H, W, 3]
output out: f32[3, 384, 640]

small = resize(img, 384, 640)
out[c, y, x] = (f32(small[y, x, c]) / 255 - mean[c]) / deviation[c]
