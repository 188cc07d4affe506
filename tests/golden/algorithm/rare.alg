# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
output out: f32[N]
b[i] = bitcast(1 + 1, a[i])
c@(1 << 70)[i] = a[i]
least[i] min= a[i]
total[i] = 0
total[i] += a[i]
out[i] = asinh(a[i]) + sinc(a[i]) + expf(a[i])
