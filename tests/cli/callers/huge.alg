input  a:      u8[H, W] pad edge
input  rows:   i32[K]
output out:    u8[H, W]
output column: u8[H]
output picked: u8[K]

out[y, x] = a[y, x] + a[y, x - 1] + 1
column[y] = a[y, W - 1]
picked[k] = a[rows[k], W - 1]
