# The box of a copy with padding runs past the last row that a stride reaches.
input in0: f32[H, W]
array f2: f32[(H), (W)] pad 7
f2[y, x] = 1
f3[c, y, x] = 1
output out4: i32[H, W]
out4[y, x] = f3[y, y, u8(f2[(2 * y + y), x])]
