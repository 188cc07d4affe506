# run: tegel run $FILE H=4 W=8 M=8 img=random mask=random out=$TMP/out.npy
# run: tegel run $FILE H=4 W=1 M=2 img=random mask=random out=$TMP/out.npy
input  img:  f32[H, W]
input  mask: f32[M]
output out:  f32[H, W - 2]

weight[x]    = mask[x] * 2
shaded[y, x] = img[y, x] * weight[x + 1]
out[y, x]    = shaded[y, x] + shaded[y, x + 2]
