# A subscript that is read under a filter feeds no address where the filter fails.
input in1: i16[H, (W)]
input in2: bool[W] pad reflect
f3[y, x] = max(i16(in2[in1[1, x]]) for r4 in 0..W, r5 in 0..H where (y == 1))
output out8: i16[]
out8[], out8b[] = (1, sum(f3[r11, 1] for r11 in 0..2))
