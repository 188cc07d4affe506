# Follows points from one frame to the next, from the coarsest level of a pyramid to the finest.
const LEVELS = 3
const R      = 10  # of a window

input  first:  u8[H, W] pad reflect
input  second: u8[H, W] pad reflect
input  points: f32[N, 2]  # x, y
param  limit:  i32 = 10
output moved:  f32[N, 2]
require min(H, W) >> (LEVELS - 1) >= 2 * R + 4

const taps = [1, 4, 6, 4, 1]

fn halve(f: u8[M, K]) {
  output half: u8[(M + 1) // 2, (K + 1) // 2] pad reflect
  rows[y, x] = sum(taps[r + 2] * u16(f[2 * y + r, x]) for r in -2..=2)
  half[y, x] = u8((sum(taps[s + 2] * rows[y, 2 * x + s] for s in -2..=2) + 128) >> 8)
}

# A frame between its pixels, `r` rows and `s` columns from a point. Windows stay inside the frame.
fn sample(f, M, K, x, y, r, s) = {
  let i = clamp(index(floor(y)), R + 1, M - R - 3) + r
  let j = clamp(index(floor(x)), R + 1, K - R - 3) + s
  let (a, b) = (x - floor(x), y - floor(y))
  ((1 - a) * (1 - b) * f32(f[i, j]) + a * (1 - b) * f32(f[i, j + 1]) +
   (1 - a) * b * f32(f[i + 1, j]) + a * b * f32(f[i + 1, j + 1]))
}

fn scharr(d) = (3 * (d[0] + d[2]) + 10 * d[1]) / 32

# Refines each guess of a point's motion, until none moves by a hundredth of a pixel.
fn track(old: u8[M, K], new: u8[M, K], guess, scale) {
  output flow: f32[N, 2]
  patch[n, r, s] = sample(old, M, K, scale * points[n, 0], scale * points[n, 1], r, s)
  gx[n, r, s] = scharr([patch[n, r - 1, s + 1] - patch[n, r - 1, s - 1],
                        patch[n, r, s + 1] - patch[n, r, s - 1],
                        patch[n, r + 1, s + 1] - patch[n, r + 1, s - 1]])
  gy[n, r, s] = scharr([patch[n, r + 1, s - 1] - patch[n, r - 1, s - 1],
                        patch[n, r + 1, s] - patch[n, r - 1, s],
                        patch[n, r + 1, s + 1] - patch[n, r - 1, s + 1]])
  # Columns are added first, so that lanes along a row keep the order of every sum.
  cxx[n, s], cxy[n, s], cyy[n, s] = sum({
    let (a, b) = (gx[n, r, s], gy[n, r, s])
    (a * a, a * b, b * b)
  } for r in -R..=R)
  xx[n], xy[n], yy[n] = sum((cxx[n, s], cxy[n, s], cyy[n, s]) for s in -R..=R)

  flow[n, c] = 2 * guess[n, c]
  moves[]    = true
  repeat t in 0..limit while moves[] {
    cx[n, s], cy[n, s] = sum({
      let e = patch[n, r, s] - sample(new, M, K, scale * points[n, 0] + flow[n, 0],
                                      scale * points[n, 1] + flow[n, 1], r, s)
      (e * gx[n, r, s], e * gy[n, r, s])
    } for r in -R..=R)
    ex[n], ey[n] = sum((cx[n, s], cy[n, s]) for s in -R..=R)
    shift[n, c] = ([yy[n] * ex[n] - xy[n] * ey[n], xx[n] * ey[n] - xy[n] * ex[n]][c] /
                   (xx[n] * yy[n] - xy[n] * xy[n] + 1))
    flow.next[n, c] = flow[n, c] + shift[n, c]
    moves.next[]    = any(abs(shift[n, c]) > 0.01 for n in 0..N, c in 0..2)
  }
}

old@1 = halve(first)
new@1 = halve(second)
for l in 2..LEVELS {
  old@l = halve(old@(l - 1))
  new@l = halve(new@(l - 1))
}
flow@LEVELS[n, c] = 0.0
for l in reverse(1..LEVELS) {
  flow@l = track(old@l, new@l, flow@(l + 1), 1 / (1 << l))
}
flow@0 = track(first, second, flow@1, 1.0)
moved[n, c] = points[n, c] + flow@0[n, c]
