# A batch of products, each with its second operand transposed, written as an update.
input  left:  f32[B, M, K]
input  right: f32[B, N, K]
output out:   f32[B, M, N]

out[b, i, j] = 0.0
out[b, i, j] += left[b, i, k] * right[b, j, k] for k in 0..K

# run: tegel auto $FILE B=32 M=128 N=128 K=256 --target x86-64-v3
