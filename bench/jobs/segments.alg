# Each pixel's class, from scores at a quarter of its resolution.
input  score: f32[C, H, W] pad edge
output class: u8[4 * H, 4 * W]

fn mix(a, b, t) = a + (b - a) * t
fine[c, y, x] = {
  let (i, j) = ((y - 2) // 4, (x - 2) // 4)
  let (u, v) = (f32((y - 2) % 4) / 4 + 0.125, f32((x - 2) % 4) / 4 + 0.125)
  mix(mix(score[c, i, j], score[c, i, j + 1], v), mix(score[c, i + 1, j], score[c, i + 1, j + 1], v), u)
}
class[y, x] = u8(argmax(fine[c, y, x] for c in 0..C))
