input  a:   f32[40]
output out: f32[40]

out[x] = max(exp(a[s]) for s in max(0, x - 2)..min(x + 3, 40))
