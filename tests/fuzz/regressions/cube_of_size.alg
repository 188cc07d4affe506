# To bound H * H * H, the prover puts 2^40 for H twice, which overflows.
input a: i32[H] pad 7
require H >= 2
f[y] = a[y * H]
output o: i32[]
o[] = f[H * H]
