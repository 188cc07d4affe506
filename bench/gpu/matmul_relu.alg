# matmul_f16 with a bias and a ReLU, which its GPU schedule applies before the sums leave the registers.
input  A:    f16[M, K]
input  B:    f16[N, K]
input  bias: f16[N]
output C:    f16[M, N]

acc[i, j] = sum(f32(A[i, k]) * f32(B[j, k]) for k in 0..K)
C[i, j]   = f16(max(acc[i, j] + f32(bias[j]), 0))
