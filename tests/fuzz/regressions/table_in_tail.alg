# A table is looked up in the lanes past the end of a row too.
input in0: u8[H, W]
f3[y, x] = cos(f32(in0[1 % H, x]))
output out4: f32[W]
out4[x] = f3[x, x]
