# Richardson and Lucy's deconvolution.
input  seen: f32[H, W]
input  blur: f32[7, 7]
param  steps: i32
output sharp: f32[H, W] pad edge

sharp[y, x] = seen[y, x]
repeat t in 0..steps {
  array ratio: f32[H, W] pad edge
  ratio[y, x] = seen[y, x] / sum(blur[r, s] * sharp[y + r - 3, x + s - 3] for r in 0..7, s in 0..7)
  sharp.next[y, x] = sharp[y, x] * sum(blur[r, s] * ratio[y + 3 - r, x + 3 - s] for r in 0..7, s in 0..7)
}
