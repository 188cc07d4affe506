# The cost that an encoder gives each 4 by 4 block: the sum of its transformed differences.
const SIGN = [[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, -1, 1], [1, -1, 1, -1]]
input  now:   u8[H, W]
input  guess: u8[H, W]
output cost:  i32[H // 4, W // 4]

miss[y, x] = i32(now[y, x]) - i32(guess[y, x])
rows[y, j, v] = sum(SIGN[v][s] * miss[y, 4 * j + s] for s in 0..4)
cost[i, j] = sum(abs(sum(SIGN[u][r] * rows[4 * i + r, j, v] for r in 0..4)) for u in 0..4, v in 0..4)
