# pow: the exponential of y log |x|. The exponential magnifies the logarithm's error by up to 104 in
# f32 and 745 in f64, so the logarithm is taken in f64 for the one and as a pair for the other.

import "bits.alg"
import "exp.alg"
import "log.alg"

# x^y from |x|^y, with the special cases of IEEE 754.
fn finish_pow(x, y, sign_bit, magnitude) = {
  let whole = trunc(y) == y
  let odd = whole and trunc(y * 0.5) != y * 0.5
  if y == 0 or x == 1 or (x == -1 and abs(y) == inf) then 1
  else if -inf < x < 0 and not whole then nan
  else if odd and sign_bit != 0 then -magnitude
  else magnitude
}

fn pow_f32(x: f32, y: f32) = {
  let (e, f) = split_f32(abs(x))
  let s = f64(f) / (2 + f64(f))
  let z = s * s
  let ratio =
    2.885390081790083 + z * (0.9617966733469653 + z * (0.5770835838701742 + z * (
    0.41167278970396437 + z * 0.3407287204505021)))
  let exponent = clamp(f64(y) * finish_log(f64(abs(x)), f64(e) + s * ratio), -200, 200)
  let shifted = exponent + (SHIFTER_F64 + 1023)
  let r = exponent - (shifted - (SHIFTER_F64 + 1023))
  let small =
    1 + r * (0.6931471982129408 + r * (0.24022646749152976 + r * (0.05550338186409579 + r * (
    0.009618560118223457 + r * (0.0013397282039134557 + r * 0.00015322562743550066)))))
  finish_pow(x, y, sign_bit_f32(x), f32(small * power_f64(bitcast(u64, shifted))))
}

# atanh(s) - s, as a pair.
fn atanh_excess_f64(s) = {
  let (z, z_low) = exact_product(s, s)
  let (cube, cube_low) = exact_product(z, s)
  let tail =
    0.20000000000001128 + z * (0.14285714285049886 + z * (0.11111111259938944 + z * (
    0.09090892185898647 + z * (0.0769337854311806 + z * (0.06628412030002737 + z *
    0.06598132549374999)))))
  let (factor, factor_low) = ordered_sum(f64(1 / 3), z * tail)
  let (high, low) = exact_product(cube, factor)
  (high, low + cube * (factor_low + 1.850371707708594e-17) + (cube_low + z_low * s) * factor)
}

# log x as a pair, good to about 64 bits: e ln 2 + 2 atanh(s), with s = f / (2 + f).
fn log_as_pair_f64(x) = {
  let (e, f) = split_f64(x)
  let (divisor, divisor_low) = ordered_sum(f64(2), f)
  let s = f / divisor
  # What s lacks, times the slope of atanh.
  let correction = ((f - s * divisor) - s * divisor_low) / (divisor * (1 - s * s))
  let (excess, excess_low) = atanh_excess_f64(s)
  let (first, first_low) = ordered_sum(e * LN2_HIGH, 2 * s)
  let (second, second_low) = ordered_sum(first, 2 * excess)
  ordered_sum(second, first_low + second_low + 2 * (correction + excess_low) + e * LN2_LOW)
}

fn pow_f64(x: f64, y: f64) = {
  let (logarithm, logarithm_low) = log_as_pair_f64(abs(x))
  let (exponent, exponent_low) = exact_product(y, finish_log(abs(x), logarithm))
  finish_pow(x, y, sign_bit_f64(x), exp_of_pair_f64(exponent, exponent_low + y * logarithm_low))
}
