# The difference of two blurs, by the library's Gaussian.
import "image.alg"
input  img:  f32[H, W, 1]
output blob: f32[H, W, 1]

fine = gaussian(img, 1.6, 5)
coarse = gaussian(img, 2.6, 8)
blob[y, x, c] = fine[y, x, c] - coarse[y, x, c]
