input in0: f32[H, W]
fn stages(in0: T[_0, _1]) {
array f3: f32[H, W]
f3[y, x] = 1
array f4: i64[19, (W)]
f4[y, x] = 1
repeat t0 in 0..min(W, 6) {
array f6: f32[(H), W] pad edge
f6[y, x] = sum(1 for r7 in f4[1, x]..1)
f3.next[y, x] = 1
f4.next[y, x] = if y > t0 then 1 - i64(f6[1, 1]) else 1
}
output out11: i64[W, W]
out11[y, x] = 1
}
output out11: i64[W, W]
out11 = stages(in0)
