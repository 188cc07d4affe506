# The prediction of a forest of full binary trees, whose nodes are numbered level by level.
const DEPTH = 6

input  x:         f32[N, F]
input  feature:   i32[T, (1 << DEPTH) - 1]
input  threshold: f32[T, (1 << DEPTH) - 1]
input  leaf:      f32[T, 1 << DEPTH]
output out:       f32[N]

node@0[n, t] = 0
for d in 1..=DEPTH {
  node@d[n, t] = {
    let at = node@(d - 1)[n, t]
    2 * at + (if x[n, feature[t, at]] < threshold[t, at] then 1 else 2)
  }
}
out[n] = sum(leaf[t, node@DEPTH[n, t] - ((1 << DEPTH) - 1)] for t in 0..T)
