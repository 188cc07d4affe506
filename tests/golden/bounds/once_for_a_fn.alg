# run: tegel compile $FILE --emit tile --target x86-64-v3
# A fault in a fn is reported once, however often the fn is expanded.
input a: i32[N]
output o: i32[N]
t[k] = i32(k)
fn look(v) = t[v]
fn bad(i) = a[N + 1 + i]
o[i] = look(a[i]) + look(a[i] + 1) + bad(0) + bad(1)
