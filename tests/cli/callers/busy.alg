input  a:   i32[N] pad edge
output out: i32[N]
require N != 13

twice[i] = 2 * a[i]
out[i] = twice[i] + twice[i + 1]
