param shift: i32
param far: i32
param brink: i64
input in0: i64[H, W]
input in1: i16[H, W]
f3[y, x] = { let (one, other) = argmin((1 * u16(in1[1, y]), u16(31)) for r4 in ((x + -2) % index(-4294967297))..((x + -2) % index(-4294967297))); 1 }
f15[y, x] = (if (1 < f3[1, y]) then 1 else i64(y))
output out16: i64[]
out16[] = (f15[3, 1] * 3 + f15[(index(1) >> 1), (index(1) + index(1))])
