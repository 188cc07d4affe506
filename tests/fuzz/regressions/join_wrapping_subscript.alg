for level in 1..=2 { f2@level[c, y, x] = 1 }
output out3: f32[H, W, 2]
out3[c, y, x] = bitcast(f32, u32(u16(f2@2[clamp((c << 60), -2, 7), 1, i64(f2@2[1, (y * y), 1])])))
