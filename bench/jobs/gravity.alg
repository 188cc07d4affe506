# The pull of all the bodies on each.
input  at:   f32[N, 3]
input  mass: f32[N]
output pull: f32[N, 3]

apart[i, j, c] = at[j, c] - at[i, c]
square[i, j]   = sum(apart[i, j, c] * apart[i, j, c] for c in 0..3) + 0.01
pull[i, c] = sum(mass[j] * apart[i, j, c] / (square[i, j] * sqrt(square[i, j])) for j in 0..N)
