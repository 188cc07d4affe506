# The dot product of the features at both ends of each edge of a graph.
input  feature: f32[V, D]
input  edge:    i32[E, 2]
output score:   f32[E]

score[e] = sum(feature[edge[e, 0], d] * feature[edge[e, 1], d] for d in 0..D)
