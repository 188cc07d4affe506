# The default spread finds a bound on f's box that a second proof does not.
param gain: f32
input a: u32[H, W]
array f: i32[2, H, W] pad 0
f[c, y, x] = i32(a[y, x])
output o: i32[W]
o[x] = 0
o[r % W] += o[1 % W] - f[max(r, 0), 3, index(i32(f32(r) * gain))] for r in 0..W + 4
