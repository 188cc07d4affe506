input  a:       f32[H, W] pad 0
input  at:      index[W]
output box:     f32[H, W]
output moving:  f32[H, W]
output checked: f32[H]
output spread:  f32[W + 2]
output row:     index[]

box[y, x]    = sum(a[y + r, x + s] for r in 0..5, s in 0..5)
moving[y, x] = max(a[y, x + s] for s in 0..50)
checked[y]   = sum(f32(at[at[k]]) for k in 0..min(y, W))

spread[x]      = 0
spread[x + s] += a[0, x] for x in 0..W, s in 0..3
spread[x + s]  = a[1, x] for x in 0..W, s in 0..3
spread[x]     += spread[x - 1] for x in 1..W
spread[at[x]] += 1 for x in 0..W
spread[x]     += a[s, x] for s in 0..H

peak[], row[] = argmax((a[y, x], y) for y in 0..H, x in 0..W)
