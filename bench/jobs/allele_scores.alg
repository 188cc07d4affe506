# A polygenic score for each person, from genotypes packed four to a byte.
input  packed: u8[P, M]
input  weight: f32[4 * M]
output score:  f32[P]

score[p] = sum(weight[j] * f32((packed[p, j // 4] >> u8(2 * (j % 4))) & 3) for j in 0..4 * M)
