# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
input  b:   u8[N, M]
output out: f32[N]
f[i] = 1.
f[i] = .5
f[i] = 0.5f
f[i] = 2i
f[i] = 18446744073709551616
f[i] = 1e999
import "colour.alg
