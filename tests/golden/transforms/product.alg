input  A: u8[32, 64]
input  B: i8[64, 32]
output C: i32[32, 32]

C[i, j] = sum(i32(A[i, k]) * i32(B[k, j]) for k in 0..64)
