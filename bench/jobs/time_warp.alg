# The dynamic time warping distance from a query to each series.
input  query:    f32[M]
input  series:   f32[S, N]
output distance: f32[S]

array cost: f32[S, M + 1, N + 1]
cost[s, i, j] = if i == 0 and j == 0 then 0 else inf
cost[s, i, j] = abs(query[i - 1] - series[s, j - 1]) +
                min(cost[s, i - 1, j], cost[s, i, j - 1], cost[s, i - 1, j - 1]) for i in 1..=M, j in 1..=N
distance[s] = cost[s, M, N]
