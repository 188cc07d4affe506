# The forward transform and quantiser of JPEG, on blocks of 8 x 8.
input  img:   u8[H, W]
input  quant: f32[8, 8]
output coef:  i16[H // 8, W // 8, 8, 8]

basis[u, x] = (if u == 0 then sqrt(0.125) else 0.5) * cos(f32((2 * x + 1) * u) * pi / 16)
rows[y, bx, v]     = sum(basis[v, x] * (f32(img[y, 8 * bx + x]) - 128) for x in 0..8)
both[by, bx, u, v] = sum(basis[u, y] * rows[8 * by + y, bx, v] for y in 0..8)
coef[by, bx, u, v] = i16(round(both[by, bx, u, v] / quant[u, v]))
