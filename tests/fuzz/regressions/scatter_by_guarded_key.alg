fn whole(a) = a % 8
input in0: i32[H, W] pad 0
f3[y, x] = 1
output result: i64[H, W]
window[y, x] = sum(if whole(in0[x, s]) == 1 then 1 * i64(whole(1)) else 0 for s in 0..H where x + s < W and whole(f3[x, s]) == y)
result[y, x] = window[y, x]
