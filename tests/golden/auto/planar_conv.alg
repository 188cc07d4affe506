# A 5x5 convolution with channels first, then 2x2 pooling.
input  img:    f32[N, CI, H, W]
input  filter: f32[CO, CI, 5, 5]
output out:    f32[N, CO, (H - 4) // 2, (W - 4) // 2]

conv[n, o, y, x] = sum(filter[o, i, r, s] * img[n, i, y + r, x + s] for i in 0..CI, r in 0..5, s in 0..5)
out[n, o, y, x]  = max(conv[n, o, 2 * y + r, 2 * x + s] for r in 0..2, s in 0..2)

# run: tegel auto $FILE N=2 CI=32 CO=64 H=68 W=68 --target x86-64-v3
