# Mixes interleaved 16-bit channels through a matrix of gains.
input  pcm:  i16[N, C]
input  gain: f32[D, C]
output out:  i16[N, D]

out[n, d] = i16(round(sum(gain[d, c] * f32(pcm[n, c]) for c in 0..C)))
