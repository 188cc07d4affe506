input  A: f16[M, K]
input  B: f16[N, K]
input  W: f32[M, K]
output C: f32[M, N]
output D: f32[M, N]
output E: f32[M, N]
output F: f32[M, N]

C[i, j] = sum(f32(A[i, k]) * f32(B[j, k]) for k in 0..K)
D[i, j] = sum(W[i, k] * f32(B[j, k]) for k in 0..K)
E[i, j] = sum(f32(A[i, k]) * f32(B[j, k]) for k in j..min(i, K))
F[i, j] = sum(f32(A[i, k]) * f32(B[j, k] + A[i, k]) for k in 0..K)
