# A Gaussian blur of a scan.
input  volume: f32[D, H, W] pad symmetric
param  sigma:  f32
output out:    f32[D, H, W]

let radius = i32(4 * sigma + 0.5)
bell[k] = exp(-f32(k * k) / (2 * sigma * sigma))
tap[k] = bell[k] / sum(bell[j] for j in -radius..=radius)
across[z, y, x] = sum(tap[k] * volume[z, y, x + k] for k in -radius..=radius)
down[z, y, x] = sum(tap[k] * across[z, y + k, x] for k in -radius..=radius)
out[z, y, x] = sum(tap[k] * down[z + k, y, x] for k in -radius..=radius)
