# One generation of Conway's game, on a torus.
input  cells: u8[H, W] pad wrap
output next:  u8[H, W]

next[y, x] = {
  let around = sum(cells[y + r, x + s] for r in -1..=1, s in -1..=1) - cells[y, x]
  u8(around == 3 or (around == 2 and cells[y, x] == 1))
}
