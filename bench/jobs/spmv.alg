# A sparse matrix, in compressed rows, times a vector.
input  start:  i32[R]
input  column: i32[Z]
input  value:  f64[Z]
input  x:      f64[N]
output y:      f64[R - 1]

y[i] = sum(value[p] * x[column[p]] for p in start[i]..start[i + 1])
