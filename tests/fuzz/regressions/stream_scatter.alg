# Any write may be streamed, whether or not it turns out to be a block.
f7[x] = 1
output out11: u64[4, H, W]
out11[c, y, x], out11b[c, y, x] = (1, 1)
out11[c, (c % 1) % H + 0, clamp(c, 0, W - 1) + 0], out11b[c, (c % 1) % H + 0, clamp(c, 0, W - 1) + 0] += (1, 1) for r12 in 0..=c
