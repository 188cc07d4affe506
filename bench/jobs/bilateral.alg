# Smooths a grey picture and keeps its edges.
const R = 3
input  img:   u8[H, W] pad reflect
param  space: f32 = 2
param  range: f32 = 25
output out:   u8[H, W]

fn weight(y, x, r, s) = {
  let d = f32(img[y + r, x + s]) - f32(img[y, x])
  exp(-f32(r * r + s * s) / (2 * space * space) - d * d / (2 * range * range))
}
total[y, x] = sum(weight(y, x, r, s) * f32(img[y + r, x + s]) for r in -R..=R, s in -R..=R where r * r + s * s <= R * R)
norm[y, x] = sum(weight(y, x, r, s) for r in -R..=R, s in -R..=R where r * r + s * s <= R * R)
out[y, x] = u8(round(total[y, x] / norm[y, x]))
