# Scores that are the greatest within two pixels, and above a threshold.
input  score: f32[H, W] pad -inf
param  least: f32
output peak:  u8[H, W]

top[y, x]  = max(score[y + r, x + s] for r in -2..=2, s in -2..=2)
peak[y, x] = u8(score[y, x] == top[y, x] and score[y, x] > least)
