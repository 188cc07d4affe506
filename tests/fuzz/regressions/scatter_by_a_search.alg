fn whole(a) = a % 8
input in0: i32[H, W]
f1[y, x] = argmin(whole(in0[1, r2]) for r2 in 0..1)
output window: i32[H, W]
window[y, x] = sum(if 1 == 1 then 1 else 0 for s in 0..W where y > 1 and s % 2 == 0 and whole(f1[1, y]) == x)
