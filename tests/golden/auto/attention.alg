# Causal attention as it is usually written, with the weights divided by their total.
# run: tegel auto $FILE H=4 N=4096 D=64 --target x86-64-v3
input  q:   f32[H, N, D]
input  k:   f32[H, N, D]
input  v:   f32[H, N, D]
output out: f32[H, N, D]

dot[h, t, s]    = sum(q[h, t, d] * k[h, s, d] for d in 0..D)
most[h, t]      = max(dot[h, t, s] for s in 0..N where s <= t)
e[h, t, s]      = exp((dot[h, t, s] - most[h, t]) / sqrt(f32(D)))
norm[h, t]      = sum(e[h, t, s] for s in 0..N where s <= t)
weight[h, t, s] = e[h, t, s] / norm[h, t]
out[h, t, d]    = sum(weight[h, t, s] * v[h, s, d] for s in 0..N where s <= t)
