input  a:     f32[40]
output range: f32[]

least[] = min(a[i] for i in 0..40)
most[]  = max(a[i] for i in 0..40)
range[] = most[] - least[]
