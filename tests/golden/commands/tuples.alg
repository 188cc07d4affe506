# Ties go to the earliest step, a NaN loses, and with no steps there are identities and zeros.
# run: tegel run $FILE --reference
# run: tegel run $FILE tuples.sched
const grid = [[1, 7, nan], [7, 2, 7]]
let (count, squares) = sum((1, k * k) for k in 0..4)
output peak:   f32[]
output row:    index[]
output column: index[]
output least:  f32[2]
output marked: bool[2]
output spread: f32[]

a[y, x] = f32(grid[y, x])
peak[], row[], column[] = argmax((a[y, x], y, x) for y in 0..2, x in 0..3)
least[n], marked[n] = argmin((a[1, x], x == 1) for x in 0..3 * n)
spread[] = { let (s, q) = sum((a[1, x], a[1, x] * a[1, x]) for x in 0..3); q - s + f32(count + squares) }
