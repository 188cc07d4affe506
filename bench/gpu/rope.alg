# Rotates the two halves of each head.
input  x:   f16[T, H, 128]
input  co:  f32[T, 64]
input  si:  f32[T, 64]
output out: f16[T, H, 128]

out[t, h, d] = f16(if d < 64 then f32(x[t, h, d]) * co[t, d] - f32(x[t, h, d + 64]) * si[t, d]
                   else f32(x[t, h, d]) * co[t, d - 64] + f32(x[t, h, d - 64]) * si[t, d - 64])
