param far: i32
f1[y, x] = 1
f6[x] = f1[((x + x) * far), 1]
output out7: i8[(H), W]
out7[y, x] = (if (x + far > 5) then i8(f6[x]) else 1)
