# Erosion and then dilation, each by a separable 9x9 square.
input  img: u8[H, W] pad edge
output out: u8[H, W]

narrow[y, x] = min(img[y, x + s] for s in -4..=4)
eroded[y, x] = min(narrow[y + r, x] for r in -4..=4)
wide[y, x]   = max(eroded[y, x + s] for s in -4..=4)
out[y, x]    = max(wide[y + r, x] for r in -4..=4)

# run: tegel auto $FILE H=2560 W=1536 --target x86-64-v3
