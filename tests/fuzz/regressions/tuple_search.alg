# Many ties, NaNs and zeros of both signs, over two variables, one of which runs backwards.
input  a:      u8[3, H, W]
output best:   f32[3]
output row:    index[3]
output column: i16[3]
output odd:    bool[3]

best[n], row[n], column[n], odd[n] =
  argmax((f32([-0.0, 0.0, nan, -1][a[n, y, x] % 4]), y, i16(x), a[n, y, x] & 4 != 0)
         for y in 0..H, x in reverse(0..W) where a[n, y, x] < 200)
