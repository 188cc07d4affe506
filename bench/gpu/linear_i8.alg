input  A: i8[M, K]
input  B: i8[N, K]
output C: i32[M, N]

C[i, j] = sum(i32(A[i, k]) * i32(B[j, k]) for k in 0..K)
