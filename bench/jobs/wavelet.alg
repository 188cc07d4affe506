# One level of JPEG 2000's lossless wavelet, along the rows.
input  img:  i16[H, W] pad reflect
output low:  i16[H, W // 2]
output high: i16[H, W // 2]

detail[y, x] = img[y, 2 * x + 1] - ((img[y, 2 * x] + img[y, 2 * x + 2]) >> 1)
high[y, x] = detail[y, x]
low[y, x]  = img[y, 2 * x] + ((detail[y, x - 1] + detail[y, x] + 2) >> 2)
