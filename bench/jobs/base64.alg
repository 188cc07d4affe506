# Spells each three bytes as four letters.
input  data:     u8[N]
input  alphabet: u8[64]
output text:     u8[N // 3 * 4]

word[g] = u32(data[3 * g]) << 16 | u32(data[3 * g + 1]) << 8 | u32(data[3 * g + 2])
text[i] = alphabet[word[i // 4] >> u32(18 - 6 * (i % 4)) & 63]
