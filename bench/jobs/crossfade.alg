# Fades from one stereo track to another, at constant power.
input  first:  i16[N, 2]
input  second: i16[N, 2]
output out:    i16[N, 2]

share[n]  = f32(n) / f32(N)
out[n, c] = i16(round(sqrt(1 - share[n]) * f32(first[n, c]) + sqrt(share[n]) * f32(second[n, c])))
