input  img:  f32[H, W] pad edge
input  taps: f32[9]
output out:  f32[H, W]

rows[y, x] = sum(taps[d] * img[y, x + d - 4] for d in 0..9)
out[y, x]  = sum(taps[d] * rows[y + d - 4, x] for d in 0..9)
