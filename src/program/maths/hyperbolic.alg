# sinh and cosh, from half of the exponential of the magnitude. Near 0, where its terms would cancel,
# sinh is an odd polynomial.

import "bits.alg"
import "exp.alg"

# e^a / 2, which overflows a little later than e^a.
fn half_exp_f32(a) = {
  let (shifted, r) = reduce_exp_f32(min(a, 90), SHIFTER_F32 + 253)
  scale_f32(1 + small_expm1_f32(r), shifted)
}

fn half_exp_f64(a) = {
  let (shifted, r) = reduce_exp_f64(min(a, 711), SHIFTER_F64 + 2045)
  scale_f64(small_exp_f64(r), shifted)
}

fn with_reciprocal(half, sign) = half + sign * 0.25 / half

fn cosh_f32(x: f32) = with_reciprocal(half_exp_f32(abs(x)), 1)
fn cosh_f64(x: f64) = with_reciprocal(half_exp_f64(abs(x)), 1)

fn sinh_f32(x: f32) = {
  let (a, z) = (abs(x), x * x)
  let tail = 0.166666627 + z * (0.00833352096 + z * (0.000198155001 + z * 2.89398599e-06))
  flip_f32(if a < 1.5 then a + a * z * tail else with_reciprocal(half_exp_f32(a), -1), sign_bit_f32(x))
}

fn sinh_f64(x: f64) = {
  let (a, z) = (abs(x), x * x)
  let tail =
    0.16666666666666666 + z * (0.008333333333333394 + z * (0.00019841269841239546 + z * (
    2.7557319231341234e-06 + z * (2.5052107400907324e-08 + z * (1.6059120403552842e-10 + z * (
    7.643719794302314e-13 + z * 2.8944128452048647e-15))))))
  flip_f64(if a < 1.5 then a + a * z * tail else with_reciprocal(half_exp_f64(a), -1), sign_bit_f64(x))
}
