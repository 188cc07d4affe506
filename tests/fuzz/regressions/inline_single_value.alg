# A read with no subscripts is rewritten like any other.
f3[] = 1
f4[y, x], f4b[y, x] = (u16(f3[] >> 16), 1)
output out5: u16[(W)]
out5[x] = f4[1, 1]
