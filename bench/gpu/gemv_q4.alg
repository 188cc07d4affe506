# 4-bit weights in blocks of 32, with a block's first 16 in the low halves of its bytes.
input  x:     f32[B, 32]
input  w:     u8[N, B, 16]
input  scale: f16[N, B]
output out:   f32[N]

fn weight(bits) = f32(i32(bits) - 8)

part[j, b] = sum(x[b, k] * weight(w[j, b, k] & 15) + x[b, k + 16] * weight(w[j, b, k] >> 4) for k in 0..16)
out[j]     = sum(part[j, b] * f32(scale[j, b]) for b in 0..B)
