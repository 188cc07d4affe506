inout m: f32[8, 8]

repeat k in 0..8 {
  m.next[i, j] = if i > k and j > k then m[i, j] - m[i, k] / m[k, k] * m[k, j] else m[i, j]
}
