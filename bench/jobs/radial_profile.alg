# The mean of each ring round a point, as of a diffraction pattern.
input  img:  f32[H, W]
param  cy:   f32
param  cx:   f32
output mean: f32[R]

ring[y, x] = min(i32(sqrt(pow(f32(y) - cy, 2) + pow(f32(x) - cx, 2))), i32(R) - 1)
array total: f32[R]
array count: i32[R]
total[r] = 0
total[ring[y, x]] += img[y, x] for y in 0..H, x in 0..W
count[r] = 0
count[ring[y, x]] += 1 for y in 0..H, x in 0..W
mean[r] = total[r] / f32(max(count[r], 1))
