# A depthwise 3x3 convolution, then a pointwise one.
input  img:   f32[H, W, C] pad 0
input  local: f32[3, 3, C]
input  mix:   f32[C, O]
output out:   f32[H, W, O]

spread[y, x, c] = sum(local[r, s, c] * img[y + r - 1, x + s - 1, c] for r in 0..3, s in 0..3)
active[y, x, c] = clamp(spread[y, x, c], 0, 6)
out[y, x, o]    = sum(active[y, x, c] * mix[c, o] for c in 0..C)

# run: tegel auto $FILE H=112 W=112 C=64 O=128 --target x86-64-v3
