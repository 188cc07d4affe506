# The unit normal of each triangle of a mesh.
input  vertex: f32[V, 3]
input  face:   i32[F, 3]
output normal: f32[F, 3]

fn edge(f, to, c) = vertex[face[f, to], c % 3] - vertex[face[f, 0], c % 3]
cross[f, c]  = edge(f, 1, c + 1) * edge(f, 2, c + 2) - edge(f, 1, c + 2) * edge(f, 2, c + 1)
length[f]    = sqrt(sum(cross[f, c] * cross[f, c] for c in 0..3))
normal[f, c] = cross[f, c] / length[f]
