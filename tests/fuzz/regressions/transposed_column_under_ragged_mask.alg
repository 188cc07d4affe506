# Its float reductions are exact in any order.
fn whole(a) = i32(a) % 8 - 3
input in0: i64[H, W]
input in1: i32[(H), W]
fn stages(in0: T[_0, _1]) {
output result: f32[H, W]
mixed[y, x] = sum(1 * f32(whole(in1[k, x])) for k in 0..whole(in0[y, 0]))
result[y, x] = mixed[y, x]
}
output result: f32[H, W]
result = stages(in0)
