# Compands samples between -1 and 1 to bytes.
input  x:    f32[N]
output code: u8[N]

size[n] = log(1 + 255 * abs(x[n])) / log(256.0)
code[n] = u8(((if x[n] < 0 then -size[n] else size[n]) + 1) / 2 * 255 + 0.5)
