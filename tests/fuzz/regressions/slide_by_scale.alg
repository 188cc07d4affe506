# A subscript that a float scales by a positive factor only moves forwards.
input a: i32[H, W] pad edge
output o: i32[N, W]
fn source(y) = index(floor((f32(y) + 0.5) * (f32(H) / f32(N)) - 0.5))
f[y, x] = a[y, x] * 3
o[y, x] = f[source(y), x] - f[source(y) + 1, x]
