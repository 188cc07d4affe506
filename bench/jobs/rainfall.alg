# Rain between the gauges, weighted by the inverse square of the distance.
input  at:   f32[G, 2]
input  rain: f32[G]
output map:  f32[H, W]

fn weight(y, x, g) = 1 / (pow(at[g, 0] - f32(y), 2) + pow(at[g, 1] - f32(x), 2) + 0.01)

map[y, x] = sum(weight(y, x, g) * rain[g] for g in 0..G) / sum(weight(y, x, g) for g in 0..G)
