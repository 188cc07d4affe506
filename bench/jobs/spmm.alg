# Sums the features of each node's neighbours, by weight.
input  start:    i32[R]
input  column:   i32[Z]
input  value:    f32[Z]
input  features: f32[N, F]
output out:      f32[R - 1, F]

out[i, f] = sum(value[p] * features[column[p], f] for p in start[i]..start[i + 1])
