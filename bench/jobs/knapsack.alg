# The most value that fits each capacity.
input  weight: i32[N]
input  value:  i32[N]
output best:   i32[C]

best[c] = 0
repeat n in 0..N {
  best.next[c] = if 0 <= weight[n] <= c then max(best[c], best[c - weight[n]] + value[n]) else best[c]
}
