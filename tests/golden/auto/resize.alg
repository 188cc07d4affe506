# Separable cubic resampling to any size.
input  img: f32[3, H, W] pad edge
param  height: i32 = 1700
param  width:  i32 = 1000
output out: f32[3, height, width]

fn cubic(t) = {
  let a = abs(t)
  if a < 1 then (1.5 * a - 2.5) * a * a + 1 else ((2.5 - 0.5 * a) * a - 4) * a + 2
}
fn source(i, from, to) = (f32(i) + 0.5) * (f32(from) / f32(to)) - 0.5
fn first(i, from, to) = clamp(i32(floor(source(i, from, to))), -1, from) - 1

down[y, t]   = cubic(f32(first(y, H, height) + t) - source(y, H, height))
across[t, x] = cubic(f32(first(x, W, width) + t) - source(x, W, width))
rows[c, y, x] = sum(down[y, t] * img[c, first(y, H, height) + t, x] for t in 0..4)
out[c, y, x]  = sum(across[t, x] * rows[c, y, first(x, W, width) + t] for t in 0..4)

# run: tegel auto $FILE H=2560 W=1536 --target x86-64-v3
