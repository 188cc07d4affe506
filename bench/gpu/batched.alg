input  A: bf16[G, M, K]
input  B: bf16[G, K, N]
output C: bf16[G, M, N]

C[g, i, j] = bf16(sum(f32(A[g, i, k]) * f32(B[g, k, j]) for k in 0..K))
