# A second output that reads the maximum and the total shares the first one's tasks.
# run: tegel auto $FILE H=4 N=4096 D=64 --target x86-64-v3
input  q:   f32[H, N, D]
input  k:   f32[H, N, D]
input  v:   f32[H, N, D]
output out: f32[H, N, D]
output lse: f32[H, N]

dot[h, t, s]   = sum(q[h, t, d] * k[h, s, d] for d in 0..D)
most[h, t]     = max(dot[h, t, s] for s in 0..N)
safe[h, t]     = if most[h, t] == -inf then 0 else most[h, t]
e[h, t, s]     = exp(dot[h, t, s] - safe[h, t])
norm[h, t]     = sum(e[h, t, s] for s in 0..N)
mixed[h, t, d] = sum(e[h, t, s] * v[h, s, d] for s in 0..N)
out[h, t, d]   = mixed[h, t, d] / norm[h, t]
lse[h, t]      = safe[h, t] + log(norm[h, t])
