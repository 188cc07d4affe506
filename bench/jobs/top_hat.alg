# What is brighter than its surroundings, by the library's opening.
import "image.alg"
input  img: u8[H, W, C]
output out: u8[H, W, C]

background = opening(img, 4)
out[y, x, c] = img[y, x, c] - background[y, x, c]
