# One step of PageRank over a list of edges.
input  source: i32[E]
input  target: i32[E]
input  degree: f32[N]
input  rank:   f32[N]
output next:   f32[N]

next[v] = 0.15 / f32(N)
next[target[e]] += 0.85 * rank[source[e]] / degree[source[e]] for e in 0..E
