# Radar returns that stand above the mean of the cells on either side.
input  power: f32[R, N] pad edge
param  scale: f32
output hit:   bool[R, N]

noise[r, n] = sum(power[r, n + k] + power[r, n - k] for k in 3..19) / 32
hit[r, n]   = power[r, n] > scale * noise[r, n]
