# A column's differences in zigzag form, and how many bits each block of 128 needs.
input  value: i32[N] pad 0
output code:  u32[N]
output width: u8[N // 128]

code[i]  = { let d = value[i] - value[i - 1]; u32(d << 1 ^ d >> 31) }
width[b] = u8(32 - clz(max(code[128 * b + k] for k in 0..128)))
