# Signs, and arithmetic on pairs: a rounded result and what the rounding lost.

fn sign_bit_f32(x) = bitcast(u32, x) & 0x80000000
fn sign_bit_f64(x) = bitcast(u64, x) >> 63 << 63

# `value`, negated if `sign` is a sign bit.
fn flip_f32(value, sign) = bitcast(f32, bitcast(u32, value) ^ sign)
fn flip_f64(value, sign) = bitcast(f64, bitcast(u64, value) ^ sign)

fn exact_product(a, b) = {
  let high = a * b
  (high, fma(a, b, -high))
}

fn exact_sum(a, b) = {
  let high = a + b
  let b_part = high - a
  (high, (a - (high - b_part)) + (b - b_part))
}

# The same, when `large` is 0 or at least as large as `small`.
fn ordered_sum(large, small) = {
  let high = large + small
  (high, small - (high - large))
}
