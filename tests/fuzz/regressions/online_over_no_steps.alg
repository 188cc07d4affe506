# Its float reductions are exact in any order.
param shift: i32
fn whole(a) = i32(a) % 8 - 3
output mixed: f32[H, W]
term[y, k] = if whole(1) < 3 then 2 else f16(whole(1) % 3)
peak[y] = max(term[y, k] for k in 0..shift)
e[y, k] = exp2((term[y, k] - peak[y]))
total[y] = sum(e[y, k] for k in 0..shift)
weight[y, k] = e[y, k]
mixed[y, x] = sum(f32(weight[y, k]) for k in 0..shift)
