# Interleaved bytes become normalised planes, as at the start of a network.
input  img:  u8[H, W, 3]
input  mean: f32[3]
input  gain: f32[3]
output out:  f32[3, H, W]

out[c, y, x] = (f32(img[y, x, c]) - mean[c]) * gain[c]
