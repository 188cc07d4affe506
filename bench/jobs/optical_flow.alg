# Horn and Schunck's optical flow, from the gradients of a pair of frames.
input  ix:    f32[H, W]
input  iy:    f32[H, W]
input  it:    f32[H, W]
param  steps: i32
output u:     f32[H, W] pad edge
output v:     f32[H, W] pad edge

fn around(f, y, x) = 0.25 * (f[y - 1, x] + f[y + 1, x] + f[y, x - 1] + f[y, x + 1])

u[y, x] = 0
v[y, x] = 0
repeat t in 0..steps {
  miss[y, x] = (ix[y, x] * around(u, y, x) + iy[y, x] * around(v, y, x) + it[y, x]) /
               (1 + ix[y, x] * ix[y, x] + iy[y, x] * iy[y, x])
  u.next[y, x] = around(u, y, x) - ix[y, x] * miss[y, x]
  v.next[y, x] = around(v, y, x) - iy[y, x] * miss[y, x]
}
