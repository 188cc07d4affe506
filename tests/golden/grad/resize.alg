# A resize is gathered through tables, first down the columns and then along the rows.
# run: tegel grad $FILE
# run: tegel check $FILE --grad
input  a:   f32[H, W]
output out: f32[Y, X]

out[y, x] = a[y * H // Y, x * W // X]
