input  a:   f32[N]
output out: f32[]

total[]  = sum(a[i] for i in 0..N)
spread[] = sum(abs(a[i] - total[]) for i in 0..N)
most[]   = max(a[i] for i in 0..N)
later[]  = sum(a[i] for i in 1..N)
above[]  = sum(a[i] for i in 0..N where a[i] > 0)
out[]    = spread[] + most[] + later[] + above[]
