# Shortest paths between all pairs, by Floyd and Warshall.
input  edge: f32[N, N]
output d:    f32[N, N]

d[i, j] = edge[i, j]
repeat k in 0..N {
  d.next[i, j] = min(d[i, j], d[i, k] + d[k, j])
}
