# The electrostatic potential of a molecule on a grid. An atom is x, y, z and charge.
input  atom: f32[A, 4]
output volt: f32[N, N, N]

volt[z, y, x] = sum(atom[a, 3] / sqrt(pow(f32(x) - atom[a, 0], 2) + pow(f32(y) - atom[a, 1], 2) +
                                      pow(f32(z) - atom[a, 2], 2)) for a in 0..A)
