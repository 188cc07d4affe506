# tanh and erf: an odd polynomial near 0, and 1 less an exponential further out. The magnitude is
# capped where the result has reached 1.

import "bits.alg"
import "exp.alg"

# The exponential is of a negative number, so that it cannot overflow.
fn sigmoid(x) = {
  let small = exp(-abs(x))
  (if x < 0 then small else 1) / (1 + small)
}

fn tanh_f32(x: f32) = {
  let a = min(abs(x), 10)
  let z = a * a
  let tail =
    -0.333330691 + z * (0.133265212 + z * (-0.0533902645 + z * (0.0196649227 + z * -0.00476949755)))
  let (shifted, r) = reduce_exp_f32(a + a, SHIFTER_F32 + 127)
  let far = 1 - 2 / (small_exp_f32(r) * power_f32(bitcast(u32, shifted)) + 1)
  flip_f32(if a < 0.75 then a + a * z * tail else far, sign_bit_f32(x))
}

fn tanh_f64(x: f64) = {
  let a = min(abs(x), 20)
  let z = a * a
  let tail =
    -0.3333333333333224 + z * (0.13333333333200134 + z * (-0.053968253911560425 + z * (
    0.021869487322338267 + z * (-0.008863220243363237 + z * (0.0035920048601343416 + z * (
    -0.0014551678961512225 + z * (0.000587540898058893 + z * (-0.0002326654194877235 + z * (
    8.524608660465909e-05 + z * (-2.4879692069167463e-05 + z * 4.073601708152578e-06))))))))))
  let (shifted, r) = reduce_exp_f64(a + a, SHIFTER_F64 + 1023)
  let far = 1 - 2 / (small_exp_f64(r) * power_f64(bitcast(u64, shifted)) + 1)
  flip_f64(if a < 0.75 then a + a * z * tail else far, sign_bit_f64(x))
}

fn erf_f32(x: f32) = {
  let a = min(abs(x), 4)
  let (z, t) = (a * a, a - 1)
  let excess =
    0.128379121 + z * (-0.37612325 + z * (0.112801798 + z * (-0.0267113112 + z * (
    0.00491755223 + z * -0.000563142588))))
  let log2_erfc =
    -2.66841674 + t * (-3.80721235 + t * (-1.21651936 + t * (-0.0591878667 + t * (0.0130217513 + t *
    -0.00165969494))))
  let (small, shifted) = reduce_exp2_f32(log2_erfc, SHIFTER_F32 + 127)
  let far = 1 - small * power_f32(bitcast(u32, shifted))
  flip_f32(if a < 1 then a + a * excess else far, sign_bit_f32(x))
}

fn erf_f64(x: f64) = {
  let a = min(abs(x), 6)
  let (z, t) = (a * a, a - 1)
  let excess =
    0.12837916709551256 + z * (-0.3761263890318352 + z * (0.11283791670944184 + z * (
    -0.026866170643111392 + z * (0.005223977606117985 + z * (-0.0008548325929295723 + z * (
    0.00012055293576452452 + z * (-1.4924712295175016e-05 + z * (1.6447131505017825e-06 + z * (
    -1.620631336648433e-07 + z * (1.3710979123094308e-08 + z * -7.779466776387987e-10))))))))))
  let log2_erfc =
    -2.6684166967815997 + t * (-3.8072253458535137 + t * (-1.216346657691198 + t * (
    -0.059959989930985995 + t * (0.014475748925306928 + t * (-0.002853502540158502 + t * (
    0.00034235181369371133 + t * (3.800246345299234e-05 + t * (-3.936600841740506e-05 + t * (
    1.4129176370604956e-05 + t * (-3.255133287974108e-06 + t * (4.289985078585611e-07 + t * (
    1.1274880848757314e-08 + t * (-1.9952136663550284e-08 + t * (4.614085039070217e-09 + t * (
    -5.230843761970508e-10 + t * 2.5104305503681768e-11)))))))))))))))
  let (small, shifted) = reduce_exp2_f64(log2_erfc, SHIFTER_F64 + 1023)
  let far = 1 - small * power_f64(bitcast(u64, shifted))
  flip_f64(if a < 1 then a + a * excess else far, sign_bit_f64(x))
}
