# The hull of these reads spans billions of rows, and the array a few.
param far: i32
param shift: i32
input a: f32[H, W] pad 7
output o: f32[W]
o[x] = a[x + x, x] + a[x + x, index(clamp(x + 2, 0, W - 1)) * far] + a[index(x * shift) * far, x // 6]
