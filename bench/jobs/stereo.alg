# The disparity at which a 5 x 5 window matches best.
const D = 32
input  left:  u8[H, W]
input  right: u8[H, W]
output best:  u8[H - 4, W - 4 - D]

gap[d, y, x]  = u16(abs(i16(left[y, x + D]) - i16(right[y, x + D - d])))
cost[d, y, x] = sum(gap[d, y + r, x + s] for r in 0..5, s in 0..5)
best[y, x]    = u8(argmin(cost[d, y, x] for d in 0..D))
