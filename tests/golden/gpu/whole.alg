input  a:   u8[4, 40]
input  b:   i8[4, 40]
input  c:   bf16[2, 40]
output out: i32[40]
output sq:  f32[40]

out[x] = sum(i32(a[k, x]) * i32(b[k, x]) for k in 0..4)
sq[x]  = sum(f32(c[k, x]) * f32(c[k, x]) for k in reverse(0..2))
