# The fifth row of a tile is moved with the three before it, which are stored by then.
input a: f32[H, W]
output out: f32[H, W]
out[y, x] = a[y, x]
out[y, x] = out[y, x] * 2 + a[y, x]
