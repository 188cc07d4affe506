# run: tegel compile $FILE --emit tile --target x86-64-v3
input  ids: i32[N]
output out: f32[N]

curve[v] = sqrt(f32(v))
out[i] = curve[ids[i]]
