# The elements of a tuple share their variables, and still do once inlined.
input in2: i16[4, H, (W)]
f5[y, x] = { let (one, other) = argmin((1 * in2[1, r6 % H, x], 1) for r6 in 0..7); other }
output out7: i32[W]
out7[x] = f5[1, x]
