# run: tegel check $FILE
input  a:   f32[N]
output out: f32[N]

out[i] = clz(a[i])
bits[i] = a[i]
bits[i] |= 1
flags[i] ^= true
parity[] = xor(i32(a[i]) for i in 0..N)
if N > 4 { more[i] = 1 }
