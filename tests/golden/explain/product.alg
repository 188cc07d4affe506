input  A: f32[M, K]
input  B: f32[K, N]
output C: f32[M, N]

half[k, j] = B[k, j] / 2
C[i, j] = sum(A[i, k] * half[k, j] for k in 0..K)
