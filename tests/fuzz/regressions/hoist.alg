# Maths and sums that outer loops repeat: under an `if`, in a triangle, and through a checked read.
input  a:    f32[H, W]
input  w:    f32[W]
input  pick: u8[W]
output edge: f32[H, W]
output part: f32[H]
output seen: f32[H, W]

g[x] = w[x] * 0.5
edge[y, x] = (if x > 0 then a[y, x] * exp(g[x - 1]) else 0) - max(a[r, x] for r in 0..H)
part[y] = sum(a[y, k] * tanh(w[k]) for k in 0..min(y, W))
seen[y, x] = a[y, x] + sin(w[min(index(pick[x]), x)]) + log(abs(g[x]))
