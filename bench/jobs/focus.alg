# How sharp a picture is: the variance of its Laplacian.
input  img:   u8[H, W] pad reflect
output score: f64[]

edge[y, x] = i32(img[y - 1, x]) + i32(img[y + 1, x]) + i32(img[y, x - 1]) + i32(img[y, x + 1]) -
             4 * i32(img[y, x])
mean[]  = sum(f64(edge[y, x]) for y in 0..H, x in 0..W) / f64(H * W)
score[] = sum(f64(edge[y, x] * edge[y, x]) for y in 0..H, x in 0..W) / f64(H * W) - pow(mean[], 2)
