# The other strand of each read, in letters.
input  reads: u8[R, L]
output other: u8[R, L]

other[r, i] = {
  let base = reads[r, L - 1 - i]
  if base == 65 then 84 else if base == 84 then 65 else if base == 67 then 71 else if base == 71 then 67 else base
}
