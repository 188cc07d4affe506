# Piles of four grains or more topple onto their neighbours, until none is left.
input  first: u8[H, W]
output pile:  u8[H, W] pad 0

pile[y, x] = first[y, x]
unstable[] = true
repeat t in 0..1000000 while unstable[] {
  falls[y, x]     = pile[y, x] >> 2
  pile.next[y, x] = ((pile[y, x] & 3) + falls[y - 1, x] + falls[y + 1, x] +
                     falls[y, x - 1] + falls[y, x + 1])
  unstable.next[] = any(pile.next[y, x] > 3 for y in 0..H, x in 0..W)
}
