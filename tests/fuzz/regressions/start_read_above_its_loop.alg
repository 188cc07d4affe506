# The copy that starts u has a reader of its own, so an unrolled loop cannot do without it.
input  a:      f32[H, W]
output u:      f32[H, W]
output twice:  f32[H, W]

u[y, x] = a[y, x]
twice[y, x] = 2 * u[y, x]
repeat t in 0..7 {
  u.next[y, x] = u[y, x] + 1
}
