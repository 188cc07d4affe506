# The median of each 3 x 3 window of a colour picture.
input  img: u8[H, W, 3] pad edge
output out: u8[H, W, 3]

fn middle(a, b, c) = max(min(a, b), min(max(a, b), c))
low[y, x, c]  = min(img[y - 1, x, c], img[y, x, c], img[y + 1, x, c])
mid[y, x, c]  = middle(img[y - 1, x, c], img[y, x, c], img[y + 1, x, c])
high[y, x, c] = max(img[y - 1, x, c], img[y, x, c], img[y + 1, x, c])
out[y, x, c]  = middle(max(low[y, x - 1, c], low[y, x, c], low[y, x + 1, c]),
                       middle(mid[y, x - 1, c], mid[y, x, c], mid[y, x + 1, c]),
                       min(high[y, x - 1, c], high[y, x, c], high[y, x + 1, c]))
