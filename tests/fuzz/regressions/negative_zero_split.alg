# Its float reductions are exact in any order.
# Partial results, and lanes, to which no step adds must leave a -0 as it is.
input a: u8[W]
output o: f32[W]
output p: f32[W]
o[x] = -0.0
o[r // 2] += f32(a[r]) for r in 0..W
p[x] = -0.0
p[x] += f32(a[r]) for r in 0..W where a[r] > 255
