# exp, exp2 and expm1: the argument is n ln 2 + r, or n + r, with n whole and r small. A polynomial
# gives the result for r, which is then scaled by 2^n.
#
# Adding a "shifter" of 1.5 * 2^23, or 1.5 * 2^52, rounds to a whole number and leaves that in the
# sum's low bits. The shifters here also add an exponent's bias, once or twice.

const SHIFTER_F32 = 12582912
const SHIFTER_F64 = 6755399441055744

# 2^n, for n + bias in the low bits.
fn power_f32(biased) = bitcast(f32, biased << 23)
fn power_f64(biased) = bitcast(f64, biased << 52)

# value * 2^n, for n + 2 * bias in the low bits of `shifted`. It takes two steps because 2^n itself
# may be out of range.
fn scale_f32(value, shifted) = {
  let twice_biased = bitcast(u32, shifted)
  let half = power_f32(twice_biased >> 1)
  value * half * bitcast(f32, (twice_biased << 23) - bitcast(u32, half))
}

fn scale_f64(value, shifted) = {
  let twice_biased = bitcast(u64, shifted)
  let half = power_f64(twice_biased >> 1)
  value * half * bitcast(f64, (twice_biased << 52) - bitcast(u64, half))
}

# Some processors are slow to underflow, and masked softmaxes do little else. So an argument whose
# result is 0 is replaced by one for which n + 2 * bias is 0, and both steps multiply by plain 0.
fn confine(x, least, vanishing, most) = if x < least then vanishing else min(x, most)

# (n + shifter, r)
fn reduce_exp_f32(x, shifter) = {
  let shifted = x * 1.44269502 + shifter
  let n = shifted - shifter
  (shifted, (x - n * 0.693147182) + n * 1.90465421e-09)
}

fn reduce_exp_f64(x, shifter) = {
  let shifted = x * 1.4426950408889634 + shifter
  let n = shifted - shifter
  (shifted, (x - n * 0.6931471805599453) - n * 2.3190468138462996e-17)
}

# e^r, for |r| <= ln 2 / 2
fn small_exp_f32(r) =
  1 + r * (0.999999464 + r * (0.499991 + r * (0.166681439 + r * (0.0419028923 + r *
  0.00826597214))))

fn small_exp_f64(r) =
  1 + r * (1.0 + r * (0.5000000000000012 + r * (0.1666666666666589 + r * (
  0.041666666666516784 + r * (0.008333333333668584 + r * (0.0013888888946688455 + r * (
  0.00019841269250222302 + r * (2.480149025170618e-05 + r * (2.7557759204076967e-06 + r * (
  2.763117940748407e-07 + r * 2.4956409821209414e-08))))))))))

fn exp_f32(x: f32) = {
  let (shifted, r) = reduce_exp_f32(confine(x, -104, -176, 89), SHIFTER_F32 + 254)
  scale_f32(small_exp_f32(r), shifted)
}

# e^(x + tail), for a tail that is tiny beside x.
fn exp_of_pair_f64(x, tail) = {
  let (shifted, r) = reduce_exp_f64(confine(x, -746, -1418, 710), SHIFTER_F64 + 2046)
  scale_f64(small_exp_f64(if abs(x) < 746 then r + tail else r), shifted)
}

fn exp_f64(x: f64) = {
  let (shifted, r) = reduce_exp_f64(confine(x, -746, -1418, 710), SHIFTER_F64 + 2046)
  scale_f64(small_exp_f64(r), shifted)
}

# (2^r, n + shifter), for x = n + r
fn reduce_exp2_f32(x, shifter) = {
  let shifted = x + shifter
  let r = x - (shifted - shifter)
  let small =
    1 + r * (0.693146825 + r * (0.240222186 + r * (0.0555090271 + r * (0.00967265759 + r *
    0.00132257852))))
  (small, shifted)
}

fn exp2_f32(x: f32) = {
  let (small, shifted) = reduce_exp2_f32(confine(x, -150, -254, 128), SHIFTER_F32 + 254)
  scale_f32(small, shifted)
}

fn reduce_exp2_f64(x, shifter) = {
  let shifted = x + shifter
  let r = x - (shifted - shifter)
  let small =
    1 + r * (0.6931471805599454 + r * (0.2402265069591013 + r * (0.055504108664819 + r * (
    0.00961812910759396 + r * (0.0013333558146963785 + r * (0.000154035304573735 + r * (
    1.5252733350335955e-05 + r * (1.321543513697161e-06 + r * (1.0178248383336402e-07 + r * (
    7.073809542670248e-09 + r * 4.4285578837249425e-10))))))))))
  (small, shifted)
}

fn exp2_f64(x: f64) = {
  let (small, shifted) = reduce_exp2_f64(confine(x, -1075, -2046, 1024), SHIFTER_F64 + 2046)
  scale_f64(small, shifted)
}

# e^r - 1, for |r| <= ln 2 / 2
fn small_expm1_f32(r) =
  r + r * r * (0.49999997 + r * (0.166665435 + r * (0.0416672006 + r * (0.00836653262 + r *
  0.00138825155))))

fn small_expm1_f64(r) =
  r + r * r * (0.5 + r * (0.16666666666666677 + r * (0.04166666666666651 + r * (
  0.008333333333321674 + r * (0.001388888888896247 + r * (0.00019841269886015833 + r * (
  2.480158717241858e-05 + r * (2.755724431836955e-06 + r * (2.7557402684904853e-07 + r * (
  2.510900010914294e-08 + r * 2.0875335001609698e-09))))))))))

# 2^n (1 + small) - 1, given 2^(n - 1), since 2^n may be out of range.
fn finish_expm1(x, small, half) = if abs(x) < 1e-20 then x else 2 * fma(half, small, half - 0.5)

fn expm1_f32(x: f32) = {
  let (shifted, r) = reduce_exp_f32(clamp(x, -40, 89), SHIFTER_F32 + 126)
  finish_expm1(x, small_expm1_f32(r), power_f32(bitcast(u32, shifted)))
}

fn expm1_f64(x: f64) = {
  let (shifted, r) = reduce_exp_f64(clamp(x, -40, 710), SHIFTER_F64 + 1022)
  finish_expm1(x, small_expm1_f64(r), power_f64(bitcast(u64, shifted)))
}
