# The count and the total weight of the points in each cell of a grid over the unit square.
input  at:     f32[N, 2]
input  weight: f32[N]
output count:  i32[G, G]
output total:  f32[G, G]

cell[n, d] = clamp(i32(at[n, d] * f32(G)), 0, i32(G) - 1)

count[i, j] = 0
count[cell[n, 0], cell[n, 1]] += 1 for n in 0..N
total[i, j] = 0
total[cell[n, 0], cell[n, 1]] += weight[n] for n in 0..N
