# A stencil becomes a gather, and the pad is folded back.
# run: tegel grad $FILE --of a,w
# run: tegel grad $FILE --of w --saved c
# run: tegel grad $FILE --of w --saved c --forward
# run: tegel check $FILE --grad
input  a:   f64[N] pad edge
input  w:   f64[3]
output out: f64[N]

c[i]   = sum(w[r] * a[i + r - 1] for r in 0..3)
out[i] = max(c[i], 0)
