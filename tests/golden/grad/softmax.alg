# A maximum that cancels gets no gradient, and 16-bit gradients are summed in f32.
# run: tegel grad $FILE --of x,rate
# run: tegel check $FILE --grad --of x,rate
# run: tegel grad $FILE --constant total
input  x:    f16[N]
param  rate: f32 = 2
output y:    f16[N]

peak[]  = max(f32(x[i]) for i in 0..N)
e[i]    = exp((f32(x[i]) - peak[]) * rate)
total[] = sum(e[i] for i in 0..N)
y[i]    = f16(e[i] / total[])
