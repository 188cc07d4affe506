input  rate:  f32[8]
input  first: f32[6, 8]
output last:  f32[6]
array  u:     f32[6, 8] pad edge

u[b, i] = first[b, i]
repeat t in 0..5 {
  kept[i] = 1 - rate[i]
  u.next[b, i] = kept[i] * u[b, i - 1] + exp(rate[i])
}
last[b] = u[b, 7]
