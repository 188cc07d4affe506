# A peak follower, which rises at once and falls slowly.
input  x:     f32[N]
param  decay: f32
output level: f32[N]

level[n] = abs(x[n])
level[n] = max(level[n], decay * level[n - 1]) for n in 1..N
