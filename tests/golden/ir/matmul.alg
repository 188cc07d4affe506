# The product that matmul.ir computes, with its additions in the same order.
input  A: f32[M, K] pad 0
input  B: f32[N, K] pad 0
output C: f32[M, N]

lanes[i, j, l] = sum(A[i, 8 * s + l] * B[j, 8 * s + l] for s in 0..(K + 7) // 8)
four[i, j, l]  = lanes[i, j, l] + lanes[i, j, l + 4]
two[i, j, l]   = four[i, j, l] + four[i, j, l + 2]
C[i, j]        = two[i, j, 0] + two[i, j, 1]
