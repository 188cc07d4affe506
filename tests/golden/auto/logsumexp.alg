# Rows that the cache holds take two passes. Longer ones take one, in parts if they are few.
# run: tegel auto $FILE M=512 N=2000 --target x86-64-v3
# run: tegel auto $FILE M=512 N=2000000 --target x86-64-v3
# run: tegel auto $FILE M=2 N=2000000 --target x86-64-v3
input  a:   f32[M, N]
output out: f32[M]

peak[i] = max(a[i, j] for j in 0..N)
out[i]  = peak[i] + log(sum(exp(a[i, j] - peak[i]) for j in 0..N))
