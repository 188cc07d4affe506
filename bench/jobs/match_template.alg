# The sum of squared differences from a small template, at each place.
input  img:      u8[H, W]
input  template: u8[R, S]
output score:    f32[H - R + 1, W - S + 1]

score[y, x] = f32(sum({ let d = i32(img[y + r, x + s]) - i32(template[r, s]); d * d } for r in 0..R, s in 0..S))
