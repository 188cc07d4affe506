# The finest level of a Laplacian pyramid, from the library.
import "image.alg"

input  img:    f32[H, W, C]
output detail: f32[H, W, C]

small  = pyramid_down(img)
smooth = pyramid_up(small)
detail[y, x, c] = img[y, x, c] - smooth[y, x, c]
