# ResNet-18. Batch normalisation is folded into the weights, once, when they are prepared.
import "nn.alg"

# The first so many of the four stages use Winograd's method, whose weights are four times as large.
const WINOGRAD = 3

# The rows of `norm` are the gain, the bias, the mean and the variance.
fn normed(a: f32[B, H, W, C], w: f32[O, C, R, R], norm: f32[4, O], stride, winograd) {
  output out: f32[B, (H - 1) // stride + 1, (W - 1) // stride + 1, O]
  array  folded: f32[O, C, R, R]
  array  bias:   f32[O]
  scale[o] = norm[0, o] / sqrt(norm[3, o] + 1e-5)
  folded[o, c, r, s] = w[o, c, r, s] * scale[o]
  bias[o] = norm[1, o] - norm[2, o] * scale[o]
  if winograd and stride == 1 {
    out = conv2d_winograd(a, folded, bias)
  } else {
    out = conv2d(a, folded, bias, stride, R // 2)
  }
}

fn rectified(a: f32[B, H, W, C]) {
  output out: f32[B, H, W, C]
  out[n, y, x, c] = relu(a[n, y, x, c])
}

fn block(a, skip: f32[B, H, W, C], w1, norm1, w2, norm2, stride, winograd) {
  output out: f32[B, H, W, C]
  first  = normed(a, w1, norm1, stride, winograd)
  middle = rectified(first)
  second = normed(middle, w2, norm2, 1, winograd)
  out[n, y, x, c] = relu(second[n, y, x, c] + skip[n, y, x, c])
}

input pictures:  f32[B, 224, 224, 3]
input stem_w:    f32[WIDTH, 3, 7, 7]
input stem_norm: f32[4, WIDTH]

stem   = normed(pictures, stem_w, stem_norm, 2, false)
active = rectified(stem)
h@0    = max_pool(active, 3, 2, 1)

for stage in 0..4 {
  let wide@stage = WIDTH << stage
  let narrow@stage = WIDTH << max(stage - 1, 0)
  input entry_w@stage: f32[wide@stage, narrow@stage, 3, 3]
  input w@stage:       f32[3, wide@stage, wide@stage, 3, 3]
  input norm@stage:    f32[4, 4, wide@stage]
  if stage == 0 {
    half@0 = block(h@0, h@0, entry_w@0, norm@0[0], w@0[0], norm@0[1], 1, WINOGRAD > 0)
  } else {
    input skip_w@stage:    f32[wide@stage, narrow@stage, 1, 1]
    input skip_norm@stage: f32[4, wide@stage]
    skip@stage = normed(h@stage, skip_w@stage, skip_norm@stage, 2, false)
    half@stage = block(h@stage, skip@stage, entry_w@stage, norm@stage[0],
                       w@stage[0], norm@stage[1], 2, WINOGRAD > stage)
  }
  h@(stage + 1) = block(half@stage, half@stage, w@stage[1], norm@stage[2],
                        w@stage[2], norm@stage[3], 1, WINOGRAD > stage)
}

input  last_w: f32[CLASSES, wide@3]
input  last_b: f32[CLASSES]
output scores: f32[B, CLASSES]

pooled = global_average_pool(h@4)
scores = linear(pooled, last_w, last_b)
