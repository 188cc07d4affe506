# The area of each polygon, whose corners lie one after another.
input  corner: f64[N, 2]
input  start:  i32[P]
output area:   f64[P - 1]

area[p] = abs(sum(corner[n, 0] * corner[n + 1, 1] - corner[n + 1, 0] * corner[n, 1]
                  for n in start[p]..start[p + 1] - 1)) / 2
