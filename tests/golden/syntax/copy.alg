input  a:   f32[N]
output out: f32[N]
out[i] = a[i]
