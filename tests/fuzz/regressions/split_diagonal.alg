# Partial results of an update of the diagonal are joined only on the diagonal.
output out4: i64[H, W]
out4[y, x] = 1
out4[y, y] += 1 for r5 in 0..H
