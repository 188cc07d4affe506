input  at:   f32[N, 3]
input  mass: f32[N]
output energy: f32[N]

fn apart(i, j) = sum({ let d = at[i, c] - at[j, c]; d * d } for c in 0..3)

energy[i] = sum(mass[j] / sqrt(apart(i, j) + 0.01) for j in 0..N)
