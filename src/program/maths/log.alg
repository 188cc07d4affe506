# Logarithms: the argument is 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2), so that e is
# 0 wherever the result is small.

# (e, f), for a positive and finite x. Taking the bits of sqrt(1/2) away borrows from the exponent
# just when the fraction is the smaller. Subnormals are made normal first.
fn split_f32(x) = {
  let tiny = x < 1e-37
  let bits = bitcast(i32, if tiny then x * (1 << 23) else x)
  let e = (bits - 0x3f3504f3) >> 23
  (f32(if tiny then e - 23 else e), bitcast(f32, bits - (e << 23)) - 1)
}

fn split_f64(x) = {
  let tiny = x < 1e-307
  let bits = bitcast(i64, if tiny then x * (1 << 52) else x)
  let e = (bits - 0x3fe6a09e667f3bcd) >> 52
  (f64(i32(if tiny then e - 52 else e)), bitcast(f64, bits - (e << 52)) - 1)
}

# `usual`, unless the logarithm of x is not a finite number.
fn finish_log(x, usual) =
  if 0 < x < inf then usual else if x == 0 then -inf else if x < 0 then nan else x

# (log(1 + f) - f) / f^2
fn log_tail_f32(f) =
  -0.499999851 + f * (0.333338797 + f * (-0.25002107 + f * (0.19965224 + f * (-0.165657476 + f * (
  0.148824736 + f * (-0.143206716 + f * 0.0883995742))))))

fn log_f32(x: f32) = {
  let (e, f) = split_f32(x)
  finish_log(x, fma(e, 0.693147182, f + f * (f * log_tail_f32(f))))
}

fn log10_f32(x: f32) = {
  let (e, f) = split_f32(x)
  let rest = e * -1.43209888e-08 + f * (-1.010305e-08 + f * log_tail_f32(f) * 0.434294492)
  finish_log(x, fma(e, 0.30103001, f * 0.434294492 + rest))
}

fn log2_f32(x: f32) = {
  let (e, f) = split_f32(x)
  let tail =
    -0.721347451 + f * (0.480906993 + f * (-0.360699028 + f * (0.287988007 + f * (
    -0.239039809 + f * (0.215298802 + f * (-0.206671059 + f * 0.126058638))))))
  finish_log(x, e + fma(f, 1.44269502, f * (1.92596303e-08 + f * tail)))
}

# log(1 + f) - f. With s = f / (2 + f), the logarithm is 2 atanh(s), and 2 s is f - s f.
fn log_excess_f64(f) = {
  let s = f / (2 + f)
  let z = s * s
  let tail =
    0.3333333333333367 + z * (0.19999999999708126 + z * (0.14285714371021974 + z * (
    0.1111109930382881 + z * (0.0909178128932825 + z * (0.07657047056924261 + z *
    0.07397762587758798)))))
  s * (2 * z * tail - f)
}

# ln 2, with a first part so short that its product with an exponent is exact.
const LN2_HIGH = 0.6931471805601177
const LN2_LOW = -1.7239444525614835e-13

fn log_f64(x: f64) = {
  let (e, f) = split_f64(x)
  finish_log(x, e * LN2_HIGH + (f + (e * LN2_LOW + log_excess_f64(f))))
}

fn log2_f64(x: f64) = {
  let (e, f) = split_f64(x)
  let rest = fma(log_excess_f64(f), 1.4426950408889634, f * 2.0355273740931033e-17)
  finish_log(x, e + (f * 1.4426950408889634 + rest))
}

fn log10_f64(x: f64) = {
  let (e, f) = split_f64(x)
  let low = e * -2.8037281277851704e-18 + f * 1.098319650216765e-17
  let rest = fma(log_excess_f64(f), 0.4342944819032518, low)
  finish_log(x, fma(e, 0.3010299956639812, f * 0.4342944819032518 + rest))
}

# The last term makes up for what rounding 1 + x lost.
fn log1p(x) = {
  let u = 1 + x
  if u == 1 then x else log(u) + (if 0 < u < inf then (x - (u - 1)) / u else 0)
}
