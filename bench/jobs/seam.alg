# The cost of the cheapest seam from the top row to each pixel.
input  energy: f32[H, W]
output cost:   f32[H, W]

cost[y, x] = energy[y, x]
cost[y, x] += min(cost[y - 1, max(x - 1, 0)], cost[y - 1, x], cost[y - 1, min(x + 1, W - 1)]) for y in 1..H, x in 0..W
