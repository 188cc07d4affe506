# Signals. Each row of an array is one, and rows do not mix.

# y[i] is the sum of taps[k] * x[i - k], with zeros before the start, as from lfilter(taps, 1, x).
fn fir(x: T[B, N], taps: T[K]) {
  output y: T[B, N]
  array  padded: T[B, N] pad 0
  padded[b, i] = x[b, i]
  y[b, i] = sum(taps[k] * padded[b, i - k] for k in 0..K)
}

# One second-order section, from rest. `section` is b0, b1, b2, a0, a1, a2, as a row of SciPy's `sos`.
fn biquad(x: T[B, N], section: T[6]) {
  output y: T[B, N]
  array  padded: T[B, N] pad 0
  array  state: T[B, N + 2]
  c[k] = section[k] / section[3]
  padded[b, i] = x[b, i]
  state[b, i] = c[0] * padded[b, i - 2] + c[1] * padded[b, i - 3] + c[2] * padded[b, i - 4]
  state[b, i] = state[b, i] - c[5] * state[b, i - 2] - c[4] * state[b, i - 1] for i in 2..N + 2
  y[b, i] = state[b, i + 2]
}

# Sections in a row, as sosfilt.
fn biquads(x: T[B, N], sections: T[S, 6]) {
  output y: T[B, N]
  y[b, i] = x[b, i]
  repeat s in 0..S {
    y.next = biquad(y, sections[s])
  }
}

fn _turned(re, im, c, s) = (re * c - im * s, re * s + im * c)

# Stockham's form of the FFT. After stage l, element [k, j] is frequency k of the 2^l samples
# j, j + N / 2^l, ... So it needs no reordering, and the twiddles are the same along j.
fn _fft(re: T[B, N], im: T[B, N], size, sign, scale) {
  require size > 0 and size & (size - 1) == 0 and N == size
  const stages = ctz(i64(size))
  output out_re: T[B, N]
  output out_im: T[B, N]
  re@0[b, k, j], im@0[b, k, j] = (re[b, j], im[b, j])
  for l in 0..stages {
    c@l[k], s@l[k] = { let angle = sign * pi / (1 << l) * f64(k); (T(cos(angle)), T(sin(angle))) }
    re@(l + 1)[b, k, j], im@(l + 1)[b, k, j] = {
      let (low, far) = (k % (1 << l), j + (size >> (l + 1)))
      let (p, q) = _turned(re@l[b, low, far], im@l[b, low, far], c@l[k], s@l[k])
      (re@l[b, low, j] + p, im@l[b, low, j] + q)
    }
  }
  out_re[b, k], out_im[b, k] = (re@stages[b, k, 0] * scale, im@stages[b, k, 0] * scale)
}

# The transform of rows of `size` complex numbers, which is a power of two and a const.
fn fft(re: T[B, N], im: T[B, N], size) {
  output out_re: T[B, N]
  output out_im: T[B, N]
  out_re, out_im = _fft(re, im, size, -1, 1)
}

fn inverse_fft(re: T[B, N], im: T[B, N], size) {
  output out_re: T[B, N]
  output out_im: T[B, N]
  out_re, out_im = _fft(re, im, size, 1, 1 / size)
}
