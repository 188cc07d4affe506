# Layers of neural networks. Pictures have their channels last, and weights lie as PyTorch's do.
# Sums are taken in f32, and a result has its first argument's type.

fn relu(x) = max(x, 0)
fn silu(x) = x * sigmoid(x)
fn gelu(x) = x / 2 * (1 + erf(x * sqrt(0.5)))
fn gelu_tanh(x) = x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x)))

# Products

fn linear(x: T[M, K], w: U[N, K], b: V[N]) {
  output y: T[M, N]
  acc[i, j] = sum(f32(x[i, k]) * f32(w[j, k]) for k in 0..K)
  y[i, j]   = T(acc[i, j] + f32(b[j]))
}

# The same with no bias.
fn project(x: T[M, K], w: U[N, K]) {
  output y: T[M, N]
  acc[i, j] = sum(f32(x[i, k]) * f32(w[j, k]) for k in 0..K)
  y[i, j]   = T(acc[i, j])
}

# Weights in blocks of 32 with a scale each, as GGUF's Q8_0 and Q4_0. In the second, a byte holds
# weight k in its low half and weight k + 16 in its high half, each plus 8.

fn weight_q8(w, scales, j, k) = f32(w[j, k // 32, k % 32]) * f32(scales[j, k // 32])
fn weight_q4(w, scales, j, k) =
  (f32(w[j, k // 32, k % 16] >> u8(k // 16 % 2 * 4) & 15) - 8) * f32(scales[j, k // 32])

# As in llama.cpp, x is rounded to 8 bits in blocks too, so that the products are of integers.
fn _quantize(x: T[M, K]) {
  output q: i8[M, K // 32, 32]
  output scale: f32[M, K // 32]
  peak[i, b]  = max(abs(f32(x[i, 32 * b + k])) for k in 0..32)
  scale[i, b] = peak[i, b] / 127
  q[i, b, k]  = i8(round(f32(x[i, 32 * b + k]) * (127 / peak[i, b])))
}

fn project_q8(x: T[M, 32 * B], w: i8[N, B, 32], scales: U[N, B]) {
  output y: T[M, N]
  q, scale = _quantize(x)
  part[i, j, b] = sum(i32(q[i, b, k]) * i32(w[j, b, k]) for k in 0..32)
  acc[i, j] = sum(f32(part[i, j, b]) * (scale[i, b] * f32(scales[j, b])) for b in 0..B)
  y[i, j]   = T(acc[i, j])
}

fn project_q4(x: T[M, 32 * B], w: u8[N, B, 16], scales: U[N, B]) {
  output y: T[M, N]
  q, scale = _quantize(x)
  total[i, b]   = sum(i32(q[i, b, k]) for k in 0..32)
  part[i, j, b] = sum(i32(q[i, b, 16 * h + k]) * i32(w[j, b, k] >> u8(4 * h) & 15)
                      for h in 0..2, k in 0..16)
  acc[i, j] = sum(f32(part[i, j, b] - 8 * total[i, b]) * (scale[i, b] * f32(scales[j, b]))
                  for b in 0..B)
  y[i, j]   = T(acc[i, j])
}

# Convolutions

fn _positions(extent, size, stride, padding) = (extent + 2 * padding - size) // stride + 1

fn conv2d(a: T[B, H, W, C], w: U[O, C, R, S], b: V[O], stride, padding) {
  output out: T[B, _positions(H, R, stride, padding), _positions(W, S, stride, padding), O]
  array  padded: f32[B, H, W, C] pad 0
  padded[n, y, x, c] = f32(a[n, y, x, c])
  acc[n, y, x, o] = sum(
    padded[n, stride * y + r - padding, stride * x + s - padding, c] * f32(w[o, c, r, s])
    for r in 0..R, s in 0..S, c in 0..C)
  out[n, y, x, o] = T(acc[n, y, x, o] + f32(b[o]))
}

# Each of the groups takes its share of the channels to its share of the outputs.
fn conv2d_grouped(a: T[B, H, W, groups * C], w: U[O, C, R, S], b: V[O], stride, padding, groups) {
  require O % groups == 0
  let share = O // groups
  output out: T[B, _positions(H, R, stride, padding), _positions(W, S, stride, padding), O]
  array  padded: f32[B, H, W, groups * C] pad 0
  array  acc: f32[B, _positions(H, R, stride, padding), _positions(W, S, stride, padding), groups, share]
  padded[n, y, x, c] = f32(a[n, y, x, c])
  taps[g, r, s, c, o] = f32(w[g * share + o, c, r, s])
  acc[n, y, x, g, o] = sum(
    padded[n, stride * y + r - padding, stride * x + s - padding, g * C + c] * taps[g, r, s, c, o]
    for r in 0..R, s in 0..S, c in 0..C)
  out[n, y, x, o] = T(acc[n, y, x, o // share, o % share] + f32(b[o]))
}

fn conv2d_depthwise(a: T[B, H, W, C], w: U[C, 1, R, S], b: V[C], stride, padding) {
  output out: T[B, _positions(H, R, stride, padding), _positions(W, S, stride, padding), C]
  array  padded: f32[B, H, W, C] pad 0
  padded[n, y, x, c] = f32(a[n, y, x, c])
  taps[r, s, c] = f32(w[c, 0, r, s])
  acc[n, y, x, c] = sum(
    padded[n, stride * y + r - padding, stride * x + s - padding, c] * taps[r, s, c]
    for r in 0..R, s in 0..S)
  out[n, y, x, c] = T(acc[n, y, x, c] + f32(b[c]))
}

# Each of the stride x stride phases of the result is a convolution with every stride-th tap.
fn conv2d_transposed(a: T[B, H, W, C], w: U[C, O, R, S], b: V[O], stride, padding) {
  output out: T[B, (H - 1) * stride - 2 * padding + R, (W - 1) * stride - 2 * padding + S, O]
  array  padded: f32[B, H, W, C] pad 0
  array  taps: f32[R, S, C, O] pad 0
  padded[n, y, x, c] = f32(a[n, y, x, c])
  taps[r, s, c, o] = f32(w[c, o, r, s])
  acc[n, p, q, y, x, o] = sum(
    padded[n, y - r, x - s, c] * taps[stride * r + p, stride * s + q, c, o]
    for r in 0..(R + stride - 1) // stride, s in 0..(S + stride - 1) // stride, c in 0..C)
  out[n, y, x, o] = {
    let (row, column) = (y + padding, x + padding)
    T(acc[n, row % stride, column % stride, row // stride, column // stride, o] + f32(b[o]))
  }
}

const _G = [[1 / 4, 0, 0], [-1 / 6, -1 / 6, -1 / 6], [-1 / 6, 1 / 6, -1 / 6],
            [1 / 24, 1 / 12, 1 / 6], [1 / 24, -1 / 12, 1 / 6], [0, 0, 1]]
fn _spread(d0, d1, d2, d3, d4, d5, i) =
  [4 * d0 - 5 * d2 + d4, (d4 - 4 * d2) + (d3 - 4 * d1), (d4 - 4 * d2) - (d3 - 4 * d1),
   (d4 - d2) + 2 * (d3 - d1), (d4 - d2) - 2 * (d3 - d1), 4 * d1 - 5 * d3 + d5][i]
fn _gather(m0, m1, m2, m3, m4, m5, i) =
  [m0 + (m1 + m2) + (m3 + m4), (m1 - m2) + 2 * (m3 - m4), (m1 + m2) + 4 * (m3 + m4),
   (m1 - m2) + 8 * (m3 - m4) + m5][i]

# conv2d(a, w, b, 1, 1) by Winograd's F(4x4, 3x3): a quarter of the products, and ten times the
# rounding error.
fn conv2d_winograd(a: T[B, H, W, C], w: U[O, C, 3, 3], b: V[O]) {
  output out: T[B, H, W, O]
  array  padded: f32[B, H, W, C] pad 0
  padded[n, y, x, c] = f32(a[n, y, x, c])
  u[i, j, c, o] = sum(_G[i, r] * _G[j, s] * f32(w[o, c, r, s]) for r in 0..3, s in 0..3)
  d[n, ty, i, x, c] = _spread(
    padded[n, 4 * ty - 1, x, c], padded[n, 4 * ty, x, c], padded[n, 4 * ty + 1, x, c],
    padded[n, 4 * ty + 2, x, c], padded[n, 4 * ty + 3, x, c], padded[n, 4 * ty + 4, x, c], i)
  v[n, i, j, ty, tx, c] = _spread(
    d[n, ty, i, 4 * tx - 1, c], d[n, ty, i, 4 * tx, c], d[n, ty, i, 4 * tx + 1, c],
    d[n, ty, i, 4 * tx + 2, c], d[n, ty, i, 4 * tx + 3, c], d[n, ty, i, 4 * tx + 4, c], j)
  m[n, i, j, ty, tx, o] = sum(v[n, i, j, ty, tx, c] * u[i, j, c, o] for c in 0..C)
  q[n, i, ty, x, o] = {
    let tx = x // 4
    _gather(m[n, i, 0, ty, tx, o], m[n, i, 1, ty, tx, o], m[n, i, 2, ty, tx, o],
            m[n, i, 3, ty, tx, o], m[n, i, 4, ty, tx, o], m[n, i, 5, ty, tx, o], x % 4)
  }
  out[n, y, x, o] = {
    let ty = y // 4
    T(_gather(q[n, 0, ty, x, o], q[n, 1, ty, x, o], q[n, 2, ty, x, o],
              q[n, 3, ty, x, o], q[n, 4, ty, x, o], q[n, 5, ty, x, o], y % 4) + f32(b[o]))
  }
}

# Pooling

fn max_pool(a: T[B, H, W, C], size, stride, padding) {
  output out: T[B, _positions(H, size, stride, padding), _positions(W, size, stride, padding), C]
  array  padded: T[B, H, W, C] pad -inf
  padded[n, y, x, c] = a[n, y, x, c]
  out[n, y, x, c] = max(padded[n, stride * y + r - padding, stride * x + s - padding, c]
                        for r in 0..size, s in 0..size)
}

# The padding counts as zeros.
fn average_pool(a: T[B, H, W, C], size, stride, padding) {
  output out: T[B, _positions(H, size, stride, padding), _positions(W, size, stride, padding), C]
  array  padded: f32[B, H, W, C] pad 0
  padded[n, y, x, c] = f32(a[n, y, x, c])
  total[n, y, x, c] = sum(padded[n, stride * y + r - padding, stride * x + s - padding, c]
                          for r in 0..size, s in 0..size)
  out[n, y, x, c] = T(total[n, y, x, c] / f32(size * size))
}

fn global_average_pool(a: T[B, H, W, C]) {
  output out: T[B, C]
  total[n, c] = sum(f32(a[n, y, x, c]) for y in 0..H, x in 0..W)
  out[n, c]   = T(total[n, c] / f32(H * W))
}

# Each row by itself

fn layernorm(x: T[M, N], gain: U[N], bias: U[N], eps: f32) {
  output y: T[M, N]
  total[i]   = sum(f32(x[i, j]) for j in 0..N)
  mean[i]    = total[i] / f32(N)
  squares[i] = sum({ let d = f32(x[i, j]) - mean[i]; d * d } for j in 0..N)
  scale[i]   = 1 / sqrt(squares[i] / f32(N) + eps)
  y[i, j]    = T((f32(x[i, j]) - mean[i]) * scale[i] * f32(gain[j]) + f32(bias[j]))
}

fn rmsnorm(x: T[M, N], gain: U[N], eps: f32) {
  output y: T[M, N]
  squares[i] = sum(f32(x[i, j]) * f32(x[i, j]) for j in 0..N)
  scale[i]   = 1 / sqrt(squares[i] / f32(N) + eps)
  y[i, j]    = T(f32(x[i, j]) * scale[i] * f32(gain[j]))
}

fn softmax(x: T[M, N]) {
  output y: T[M, N]
  peak[i]  = max(f32(x[i, j]) for j in 0..N)
  e[i, j]  = exp(f32(x[i, j]) - peak[i])
  total[i] = sum(e[i, j] for j in 0..N)
  y[i, j]  = T(e[i, j] / total[i])
}

# Attention. A row is a token, with its heads side by side, each `D` wide. If the keys and values
# have fewer heads than the queries, neighbouring queries share one.

fn attention(q: T[M, Q], k: U[N, K], v: U[N, K], D) {
  require Q % D == 0 and K % D == 0 and K > 0 and Q % K == 0
  let group = Q // K
  output out: T[M, Q]
  array  mixed: f32[Q // D, M, D]
  score[h, i, j] = sum(f32(q[i, h * D + d]) * f32(k[j, h // group * D + d]) for d in 0..D)
  peak[h, i]     = max(score[h, i, j] for j in 0..N)
  p[h, i, j]     = exp((score[h, i, j] - peak[h, i]) * (1 / sqrt(f32(D))))
  total[h, i]    = sum(p[h, i, j] for j in 0..N)
  mixed[h, i, d] = sum(p[h, i, j] * f32(v[j, h // group * D + d]) for j in 0..N)
  out[i, c]      = T(mixed[c // D, i, c % D] / total[c // D, i])
}

# Query i stands at position start + i, and sees the keys up to there. So k and v may be a cache.
fn causal_attention(q: T[M, Q], k: U[N, K], v: U[N, K], D, start) {
  require Q % D == 0 and K % D == 0 and K > 0 and Q % K == 0
  require start >= 0 and index(start) + M <= N
  let group = Q // K
  output out: T[M, Q]
  array  mixed: f32[Q // D, M, D]
  score[h, i, j] = sum(f32(q[i, h * D + d]) * f32(k[j, h // group * D + d]) for d in 0..D)
  peak[h, i]     = max(score[h, i, j] for j in 0..=i + start)
  p[h, i, j]     = exp((score[h, i, j] - peak[h, i]) * (1 / sqrt(f32(D))))
  total[h, i]    = sum(p[h, i, j] for j in 0..=i + start)
  mixed[h, i, d] = sum(p[h, i, j] * f32(v[j, h // group * D + d]) for j in 0..=i + start)
  out[i, c]      = T(mixed[c // D, i, c % D] / total[c // D, i])
}

# Rotary positions, as Llama has them: element d of a head turns with element d + D / 2.
fn rope(x: T[M, Q], D, start, base: f32) {
  require D > 0 and D % 2 == 0 and Q % D == 0
  let half = D // 2
  output y: T[M, Q]
  rate[d] = 1 / pow(base, f32(d) / f32(half))
  cosine[i, d], sine[i, d] = { let angle = f32(i + start) * rate[d]; (cos(angle), sin(angle)) }
  array turned: f32[M, Q // D, 2, half]
  turned[i, h, side, d] = {
    let (a, b) = (f32(x[i, h * D + d]), f32(x[i, h * D + half + d]))
    if side == 0 then a * cosine[i, d] - b * sine[i, d] else b * cosine[i, d] + a * sine[i, d]
  }
  y[i, c] = T(turned[i, c // D, c % D // half, c % half])
}
