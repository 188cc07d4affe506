# Windows, running totals and sums by key, as they are first written.
# run: tegel auto $FILE --target x86-64-v3 H=1000 W=1000 | grep ' from '
input  img:    u8[H, W] pad edge
output least:  u8[H, W]
output area:   u32[H, W]
output counts: i32[256]

least[y, x] = min(img[y + r, x + s] for r in -7..=7, s in -7..=7)
area[y, x]  = sum(u32(img[r, s]) for r in 0..=y, s in 0..=x)
counts[v]   = sum(i32(img[y, x] == v) for y in 0..H, x in 0..W)
