# Scales the rows and columns of a kernel until they sum to 1.
input  kernel: f32[M, N]
param  steps:  i32
output u:      f32[M]

u[i] = 1
repeat t in 0..steps {
  v[j] = 1 / sum(kernel[i, j] * u[i] for i in 0..M)
  u.next[i] = 1 / sum(kernel[i, j] * v[j] for j in 0..N)
}
