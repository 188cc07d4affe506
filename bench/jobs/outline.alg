# The morphological gradient of a mask, over a 5 by 5 square.
input  mask: u8[H, W] pad edge
output rim:  u8[H, W]

rim[y, x] = max(mask[y + r, x + s] for r in -2..=2, s in -2..=2) -
            min(mask[y + r, x + s] for r in -2..=2, s in -2..=2)
