input  gate: bf16[M, N]
input  up:   bf16[M, N]
output out:  bf16[M, N]

out[i, j] = { let g = f32(gate[i, j]); bf16(g / (1 + exp(-g)) * f32(up[i, j])) }
