# A step loop or an inout is refused only if the gradient must pass through it.
# run: tegel grad $FILE --of gain
# run: tegel check $FILE --grad --of gain
# run: tegel grad $FILE --of gain --saved auto
# run: tegel grad $FILE --of start
# run: tegel grad $FILE --of seen
# run: tegel grad $FILE --of extra
input  start: f32[N]
input  gain:  f32[N]
input  extra: f32[N]
inout  seen:  f32[N]
output u:     f32[N] pad edge
output out:   f32[N]

u[i] = start[i]
repeat t in 0..3 while u[0] < 100 {
  array v: f32[N]
  v[i] = u[i - 1]
  repeat s in 0..t {
    v.next[i] = v[i] / 2
  }
  u.next[i] = v[i] + u[i + 1]
}
seen.next[i] = seen[i] + extra[i]
out[i] = gain[i] * u[i] * seen.next[i]
