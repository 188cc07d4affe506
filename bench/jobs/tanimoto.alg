# The share of their bits that two molecules' fingerprints have in common.
input  query:   u64[Q, B]
input  library: u64[N, B]
output alike:   f32[Q, N]

alike[q, n] = f32(sum(popcount(query[q, b] & library[n, b]) for b in 0..B)) /
              f32(sum(popcount(query[q, b] | library[n, b]) for b in 0..B))
