# The score of a weight matrix at each place in a sequence of bases, 0 to 3.
input  bases:  u8[N]
input  weight: f32[L, 4]
output score:  f32[N - L + 1]

score[i] = sum(weight[j, bases[i + j]] for j in 0..L)
