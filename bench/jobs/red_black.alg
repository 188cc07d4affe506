# Poisson's equation by over-relaxation, on the two colours of a chessboard in turn.
input  f: f32[H, W]
param  sweeps: i32
output u: f32[H, W] pad 0

u[y, x] = 0
repeat t in 0..2 * sweeps {
  u.next[y, x] = if (x + y + t) % 2 == 1 then u[y, x] else
    1.5 * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1] + f[y, x]) / 4 - 0.5 * u[y, x]
}
