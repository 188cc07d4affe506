# The copy holds nothing but padding, so nothing of f4 or f3 may be computed for it.
input in0: i64[H, W]
f3[c, y, x] = 1
array f4: u64[H, H, 4] pad 0
f4[c, y, x] = u64(f3[(c >> 1), 1, 1])
output out5: f32[W]
out5[x] = f32(f4[x, -3, x])
