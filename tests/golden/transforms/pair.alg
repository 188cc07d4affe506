input  a:    f32[64]
output low:  f32[64]
output high: f32[64]

root[i] = sqrt(a[i])
low[i]  = root[i] - 1
high[i] = root[i] + 1
