input  a:   i32[16] pad 0
input  w:   i32[6]
output out: i32[32]

out[x] = sum(w[s] * a[(x - s) // 2] for s in 0..6 where (x - s) % 2 == 0)
