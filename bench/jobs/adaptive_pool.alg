# Averages each plane down to 7 by 7, whatever its size.
input  x: f32[C, H, W]
output y: f32[C, 7, 7]

fn first(i, n) = i * n // 7
fn end(i, n) = ((i + 1) * n + 6) // 7
y[c, i, j] = sum(x[c, r, s] for r in first(i, H)..end(i, H), s in first(j, W)..end(j, W)) / f32((end(i, H) - first(i, H)) * (end(j, W) - first(j, W)))
