# Scales each channel so that the picture's mean is grey.
input  img: u8[H, W, 3]
output out: u8[H, W, 3]

mean[c] = sum(f32(img[y, x, c]) for y in 0..H, x in 0..W) / f32(H * W)
gain[c] = sum(mean[k] for k in 0..3) / 3 / mean[c]
out[y, x, c] = u8(round(f32(img[y, x, c]) * gain[c]))
