# A cloud-free mosaic: each pixel from the date with the most vegetation. Band 2 is red, 3 infrared.
input  scene:  u16[T, 4, H, W]
output mosaic: u16[4, H, W]

fn band(t, b, y, x) = f32(scene[t, b, y, x])
date[y, x] = argmax((band(t, 3, y, x) - band(t, 2, y, x)) / (band(t, 3, y, x) + band(t, 2, y, x))
                    for t in 0..T)
mosaic[b, y, x] = scene[date[y, x], b, y, x]
