input  a:   f32[500]
input  w:   f32[3]
output out: f32[502]

out[x]      = 0
out[x + s] += a[x] * w[s] for x in 0..500, s in 0..3
