# Each column's mean and variance, and the sum of all squares.
input  a: f32[M, N]
output mean:     f32[N]
output variance: f32[N]
output energy:   f32[]

total[j]    = sum(a[i, j] for i in 0..M)
mean[j]     = total[j] / f32(M)
variance[j] = sum({ let d = a[i, j] - mean[j]; d * d } for i in 0..M) / f32(M)
energy[]    = sum(a[i, j] * a[i, j] for i in 0..M, j in 0..N)

# run: tegel auto $FILE M=4096 N=4096 --target x86-64-v3
