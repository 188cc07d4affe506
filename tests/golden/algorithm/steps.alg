# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a:   f32[N]
inout  io:  f32[N]
output out: f32[N]
array  u:   f32[N] pad 0
u[i] = a[i]
loose[i] = a[i]
out[i] = 0
io[i] = 1
u.next[i] = 1
repeat t in 0..N {
  local[i] = u.next[i]
  a.next[i] = 0
  loose.next[i] = 0
  out[i] += 1
  u.next[i] = u[i - 1]
}
late[i] = local[i]
later[i] = u.next[i]
repeat t in 0..N while sum(u[i] for i in 0..N) > 0 { out.next[i] = 1 }
array old: f32[2, N] pad 0
old[p, i] = a[i]
old[(t + 1) % 2, i] = old[t % 2, i - 1] for t in 0..N
array w: f32[N] pad 0
w[i] = a[i]
w[i] = w[i - 1] + w[i + 1] for t in 0..N
