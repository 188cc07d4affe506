input in0: u8[H, W]
array f1: i64[5, 19] pad edge
f1[y, x] = 1
f1[y, clamp((6), 0, 19)] = i64((y % (if bool(in0[1, y]) then y else 9223372036854775806)))
f2[y, x] = f1[y, 6]
output out3: i64[W]
out3[x], out3b[x] = (f2[x, 1], 1)
