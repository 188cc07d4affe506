# Takes points through a 4 x 4 matrix, and divides by w.
input  points: f32[N, 3]
input  m:      f32[4, 4]
output out:    f32[N, 3]

moved[n, i] = sum(m[i, j] * points[n, j] for j in 0..3) + m[i, 3]
out[n, i]   = moved[n, i] / moved[n, 3]
