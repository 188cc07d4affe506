# Many small systems of equations, by Jacobi's method.
input  A:     f32[B, N, N]
input  b:     f32[B, N]
param  steps: i32
output x:     f32[B, N]

x[s, i] = 0
repeat t in 0..steps {
  x.next[s, i] = x[s, i] + (b[s, i] - sum(A[s, i, j] * x[s, j] for j in 0..N)) / A[s, i, i]
}
