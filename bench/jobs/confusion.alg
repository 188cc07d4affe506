# How many pixels of each true class were given each label.
input  truth:  u8[H, W]
input  label:  u8[H, W]
output counts: i32[C, C]

counts[t, l] = sum(1 for y in 0..H, x in 0..W where truth[y, x] == t and label[y, x] == l)
