input  a:       f32[H, W] pad 0
input  at:      index[W]
output box:     f32[H, W]
output moving:  f32[H, W]
output checked: f32[H]

box[y, x]    = sum(a[y + r, x + s] for r in 0..5, s in 0..5)
moving[y, x] = max(a[y, x + s] for s in 0..50)
checked[y]   = sum(f32(at[at[k]]) for k in 0..min(y, W))
