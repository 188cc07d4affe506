# Only the lowered code shows that small tables are looked up in registers, with lanes along n.
# run: tegel auto $FILE N=20000 F=16 T=50 --target x86-64-v4
input  x:         f32[N, F]
input  feature:   i32[T, 7]
input  threshold: f32[T, 7]
input  leaf:      f32[T, 8]
output out:       f32[N]

fn child(n, t, at) = 2 * at + (if x[n, feature[t, at]] < threshold[t, at] then 1 else 2)
out[n] = sum(leaf[t, child(n, t, child(n, t, child(n, t, 0))) - 7] for t in 0..T)
