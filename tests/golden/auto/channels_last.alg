# A depthwise 7x7 convolution, then a pointwise one whose width is five vectors.
input  img:   f32[H, W, C] pad 0
input  local: f32[7, 7, C]
input  mix:   f32[C, O]
output out:   f32[H, W, O]

spread[y, x, c] = sum(local[r, s, c] * img[y + r - 3, x + s - 3, c] for r in 0..7, s in 0..7)
out[y, x, o]    = sum(spread[y, x, c] * mix[c, o] for c in 0..C)

# run: tegel auto $FILE H=28 W=28 C=96 O=80 --target x86-64-v4
