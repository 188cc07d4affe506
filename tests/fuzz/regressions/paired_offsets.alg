input in1: f16[3, H, (W)] pad reflect
array f2: u64[(W + 1)] pad wrap
f2[x] = u64(in1[(3 * x), x, x])
output out6: u64[W]
out6[x] = f2[(3 * x)]
