input  a:     f32[N]
input  ends:  i32[N]
output twice: f32[N]
output own:   f32[N]
output rows:  f32[N]

b[i] = a[i] + 1
twice[i] = max(a[k] for k in 0..N) - min(b[k] for k in 0..=i)
own[i] = a[i]
own[i] += sum(own[k] for k in 0..i) for i in 0..N
rows[i] = sum(abs(sum(f32(j * k) for k in 0..9)) for j in 0..ends[i])
