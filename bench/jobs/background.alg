# A running average of frames, and where the next frame differs from it.
input  frames: u8[T, H, W]
output still:  f32[H, W]
output moving: u8[H, W]

still[y, x] = f32(frames[0, y, x])
repeat t in 1..T - 1 { still.next[y, x] = 0.9 * still[y, x] + 0.1 * f32(frames[t, y, x]) }
moving[y, x] = if abs(f32(frames[T - 1, y, x]) - still[y, x]) > 30 then 255 else 0
