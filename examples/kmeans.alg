# Lloyd's k-means, until no point changes its centre.
input  points:  f32[N, D]
input  first:   f32[K, D]
param  limit:   i32 = 100
output centres: f32[K, D]
output label:   i32[N]
array  total:   f32[K, D]
array  members: i32[K]
require K > 0

centres[k, d] = first[k, d]
label[n]      = -1
moved[]       = true
repeat t in 0..limit while moved[] {
  dist[n, k]    = sum({ let e = points[n, d] - centres[k, d]; e * e } for d in 0..D)
  best[n]       = argmin(dist[n, k] for k in 0..K)
  moved.next[]  = any(best[n] != label[n] for n in 0..N)
  label.next[n] = i32(best[n])

  total[k, d] = 0
  total[best[n], d] += points[n, d] for n in 0..N
  members[k] = 0
  members[best[n]] += 1 for n in 0..N
  centres.next[k, d] = if members[k] > 0 then total[k, d] / f32(members[k]) else centres[k, d]
}
