input  a:     f32[N]
output total: f32[]

total[] = sum(a[i] for i in 0..N)
