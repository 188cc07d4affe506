# An address here has a part that stands for no value of the tile stage.
input in1: bf16[H, 1]
f3[y, x] = i32(in1[i32(y) % H, 0])
output out4: i32[1, W]
out4[y, x] = f3[x, x]
