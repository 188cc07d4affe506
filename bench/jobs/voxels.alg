# The mean colour of the points in each cell of a grid.
const CELLS = 32
input  point:  f32[N, 3]
input  colour: f32[N, 3]
output mean:   f32[CELLS, CELLS, CELLS, 3]
array  total:  f32[CELLS, CELLS, CELLS, 4]

fn cell(n, k) = clamp(i32(point[n, k] * CELLS), 0, CELLS - 1)

total[z, y, x, c] = 0
total[cell(n, 2), cell(n, 1), cell(n, 0), c] += if c < 3 then colour[n, c] else 1 for n in 0..N
mean[z, y, x, c] = total[z, y, x, c] / max(total[z, y, x, 3], 1)
