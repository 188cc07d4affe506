# A Gaussian kernel density estimate.
input  samples:   f32[N]
input  grid:      f32[G]
param  bandwidth: f32
output density:   f32[G]

fn bell(u) = exp(-0.5 * u * u) / sqrt(2 * pi)
density[g] = sum(bell((grid[g] - samples[n]) / bandwidth) for n in 0..N) / (f32(N) * bandwidth)
