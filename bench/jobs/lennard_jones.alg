# Each atom's energy among the others, in a box that repeats.
input  at:     f32[N, 3]
param  side:   f32
output energy: f32[N]

fn apart(i, j, c) = { let d = at[i, c] - at[j, c]; d - side * round(d / side) }

energy[i] = sum({
  let r2 = sum(pow(apart(i, j, c), 2) for c in 0..3)
  let inverse6 = 1 / (r2 * r2 * r2)
  if r2 < 6.25 then 2 * inverse6 * (inverse6 - 1) else 0
} for j in 0..N where j != i)
