input  x:    f32[M, K]
input  w:    f32[K, N]
input  ids:  i32[N]
param  gain: f32
output y:    f32[M, N]

chosen[k, j] = gain * w[k, ids[j]]
y[i, j] = sum(x[i, k] * chosen[k, j] for k in 0..K)
