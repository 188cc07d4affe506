# Moves each vertex by a weighted sum of four bones' matrices.
input  vertex: f32[N, 3]
input  bone:   u8[N, 4]
input  weight: f32[N, 4]
input  matrix: f32[B, 3, 4]
output moved:  f32[N, 3]

fn apply(b, n, i) = matrix[b, i, 3] + sum(matrix[b, i, j] * vertex[n, j] for j in 0..3)
moved[n, i] = sum(weight[n, k] * apply(bone[n, k], n, i) for k in 0..4)
