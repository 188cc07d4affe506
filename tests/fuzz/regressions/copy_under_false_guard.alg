# With a large param the read never happens, and the copy must not grow with it.
param shift: i32
param far: i32
input in0: f32[H, W]
array f10: u8[H, W] pad edge
f10[y, x] = 1
output out13: f32[H, (W)]
out13[y, x] = (if (y + far > 5) then 1 else f32(f10[(y * shift), x]))
