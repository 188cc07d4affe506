# run: tegel run $FILE --reference
output ored:  u8[]
output anded: i16[]
output xored: u32[2]
output odd:   bool[]
output less:  f32[]

ored[] = 64
ored[] |= u8(1) << k for k in 0..3
anded[] = -1
anded[] &= ~(i16(1) << k) for k in 0..3
xored[i] = 0
xored[k % 2] ^= u32(k) for k in 1..=6
odd[] = false
odd[] ^= k > 1 for k in 0..5
less[] = 10
less[] -= f32(k) * 0.5 for k in 0..4
