# sin, cos and tan: whole quarter turns are taken from the argument, and polynomials take what is
# left. For a usual argument, pi / 2 in three parts is exact enough.
#
# A huge argument is a multiple of a large power of two, so its product with the leading bits of
# 1 / pi is whole turns only. Its exponent picks the bits that matter from a table. That is costly,
# and is skipped when no lane needs it.

import "bits.alg"
import "exp.alg"

# Row b is 1 / pi modulo 2^(7 - 16 b), as a pair. It serves below 2^(33 + 16 b).
const HALF_TURNS_HIGH = [
  0.3183098861837907, 0.0019036361837906715, 1.284127663345183e-08, 1.209391198562356e-13,
  1.138005036539198e-18, 1.6271903045673365e-23, 1.3250202406673238e-27]
const HALF_TURNS_LOW = [
  -1.9678676675182486e-17, 5.3802864053693746e-20, -2.7170920538718753e-25, 1.2355694379560215e-29,
  8.34143383430412e-35, 1.2592086916704748e-39, 5.794356676714072e-44]

# sin(|x| + phase * pi), negated if `sign` is a sign bit. No f32 comes nearer than 2^-32 to a
# multiple of a quarter turn, so f64 has bits enough.
fn far_wave_f32(x, phase, sign) = {
  let row = clamp(i32(bitcast(u32, abs(x)) >> 27) - 9, 0, 6)
  let (a, high, low) = (f64(abs(x)), f64(HALF_TURNS_HIGH[row]), f64(HALF_TURNS_LOW[row]))
  let shifted = (a * high + phase) + SHIFTER_F64
  let r = (a * high - (shifted - SHIFTER_F64 - phase)) + a * low
  let z = r * r
  let ratio =
    3.1415926367909255 + z * (-5.1677096695254905 + z * (2.5500693805946133 + z * (
    -0.5982396509496244 + z * 0.0775549056753815)))
  flip_f32(f32(r * ratio), sign ^ u32(bitcast(u64, shifted)) << 31)
}

# (the bits of n + shifter, sin r, cos r), where |x| is n pi / 2 + r.
fn near_waves_f32(x) = {
  let shifted = abs(x) * (2 / pi) + SHIFTER_F32
  let n = shifted - SHIFTER_F32
  let r = abs(x) - n * 1.57079637 + n * 4.37113883e-08 + n * 1.71512451e-15
  let z = r * r
  let sine = r + r * z * (-0.166666538 + z * (0.00833211001 + z * -0.000195083456))
  let cosine = 1 + z * (-0.5 + z * (0.0416666195 + z * (-0.00138866727 + z * 2.43817558e-05)))
  (bitcast(u32, shifted), sine, cosine)
}

# sin(|x| + quarters * pi / 2), negated if `sign` is a sign bit.
fn wave_f32(x, quarters, sign) = {
  let (n, sine, cosine) = near_waves_f32(x)
  let quadrant = n + quarters
  if abs(x) < 1 << 17
  then flip_f32(if quadrant & 1 == 0 then sine else cosine, sign ^ quadrant >> 1 << 31)
  else far_wave_f32(x, quarters / 2, sign)
}

fn sin_f32(x: f32) = wave_f32(x, 0, sign_bit_f32(x))
fn cos_f32(x: f32) = wave_f32(x, 1, 0)

fn tan_f32(x: f32) = {
  let (n, sine, cosine) = near_waves_f32(x)
  let (rise, run) = if n & 1 == 0 then (sine, cosine) else (-cosine, sine)
  if abs(x) < 1 << 17 then flip_f32(rise / run, sign_bit_f32(x))
  else far_wave_f32(x, 0, sign_bit_f32(x)) / far_wave_f32(x, 0.5, 0)
}

# 2 / pi, in base 2^48.
const QUARTER_TURN_DIGITS = [
  0xa2f9836e4e44, 0x1529fc2757d1, 0xf534ddc0db62, 0x95993c439041, 0xfe5163abdebb, 0xc561b7246e3a,
  0x424dd2e00649, 0x2eea09d1921c, 0xfe1deb1cb129, 0xa73ee88235f5, 0x2ebb4484e99c, 0x7026b45f7e41,
  0x3991d6398353, 0x39f49c845f8b, 0xbdf9283b1ff8, 0x97ffde05980f, 0xef2f118b5a0a, 0x6d1f6d367ecf,
  0x27cb09b74f46, 0x3f669e5fea2d, 0x7527bac7ebe5, 0xf17b3d0739f7, 0x8a5292ea6bfb, 0x5fb11f8d5d08,
  0x56033046fc7b]

fn drop_turns(quarters) = quarters - 4 * round(quarters * 0.25)

fn add_to_pair(high, low, term) = {
  let (total, lost) = exact_sum(high, term)
  (total, low + lost)
}

# (n, r, r_low), where a is n + r + r_low quarter turns, give or take whole turns, and |r| <= 1/2.
# An f64 can come within 2^-62 of a whole number of them. The products are exact, and so are the
# sums whenever they cancel that far, since n is taken away first and the terms follow by size.
fn quarter_turns_f64(a) = {
  let skipped = clamp(i32(bitcast(u64, a) >> 52) - (1023 + 54), 0, 970) // 48
  let scaled = a * power_f64(u64(1023 - 48 * skipped))
  let (p0, p0_low) = exact_product(scaled * exp2(-48), f64(QUARTER_TURN_DIGITS[skipped]))
  let (p1, p1_low) = exact_product(scaled * exp2(-96), f64(QUARTER_TURN_DIGITS[skipped + 1]))
  let (p2, p2_low) = exact_product(scaled * exp2(-144), f64(QUARTER_TURN_DIGITS[skipped + 2]))
  let (p3, p3_low) = exact_product(scaled * exp2(-192), f64(QUARTER_TURN_DIGITS[skipped + 3]))
  let rest = p3_low + scaled * exp2(-240) * f64(QUARTER_TURN_DIGITS[skipped + 4])

  let (t0, t1, t2) = (drop_turns(p0), drop_turns(p0_low), drop_turns(p1))
  let n = round(t0 + t1 + t2 + p1_low + p2)
  let (s0, e0) = add_to_pair(-n, rest, t0)
  let (s1, e1) = add_to_pair(s0, e0, t1)
  let (s2, e2) = add_to_pair(s1, e1, t2)
  let (s3, e3) = add_to_pair(s2, e2, p1_low)
  let (s4, e4) = add_to_pair(s3, e3, p2)
  let (s5, e5) = add_to_pair(s4, e4, p2_low)
  let (s6, e6) = add_to_pair(s5, e5, p3)
  let (r, r_low) = ordered_sum(s6, e6)
  (n, r, r_low)
}

# (sin, cos) of r + r_low, for |r| <= pi / 4.
fn small_waves_f64(r, r_low) = {
  let z = r * r
  let sine_tail =
    -0.1666666666666663 + z * (0.008333333333322104 + z * (-0.00019841269829578081 + z * (
    2.7557313617280294e-06 + z * (-2.5050747100280547e-08 + z * 1.589619064855398e-10))))
  let cosine_tail =
    -0.5 + z * (0.04166666666666649 + z * (-0.0013888888888863881 + z * (
    2.4801587284994827e-05 + z * (-2.7557313335229276e-07 + z * (2.087560810642691e-09 + z *
    -1.135449302169498e-11)))))
  (r + (r_low + r * z * sine_tail), 1 + fma(z, cosine_tail, -r * r_low))
}

# These two give what near_waves_f32 does.
fn near_waves_f64(x) = {
  let shifted = abs(x) * (2 / pi) + SHIFTER_F64
  let n = shifted - SHIFTER_F64
  let r = abs(x) - n * (pi / 2) - n * 6.123233995736766e-17
  let (sine, cosine) = small_waves_f64(r, n * 1.4973849048591698e-33)
  (bitcast(u64, shifted), sine, cosine)
}

fn far_waves_f64(x) = {
  let (n, turned, turned_low) = quarter_turns_f64(abs(x))
  let (angle, lost) = exact_product(turned, f64(pi / 2))
  let (sine, cosine) =
    small_waves_f64(angle, lost + turned * 6.123233995736766e-17 + turned_low * (pi / 2))
  (bitcast(u64, n + SHIFTER_F64), sine, cosine)
}

fn choose_wave_f64(waves, quarters, sign) = {
  let (n, sine, cosine) = waves
  let quadrant = n + quarters
  flip_f64(if quadrant & 1 == 0 then sine else cosine, sign ^ quadrant >> 1 << 63)
}

fn wave_f64(x, quarters, sign) =
  if abs(x) < 1 << 24 then choose_wave_f64(near_waves_f64(x), quarters, sign)
  else choose_wave_f64(far_waves_f64(x), quarters, sign)

fn sin_f64(x: f64) = wave_f64(x, 0, sign_bit_f64(x))
fn cos_f64(x: f64) = wave_f64(x, 1, 0)

fn slope_f64(waves, x) = choose_wave_f64(waves, 0, sign_bit_f64(x)) / choose_wave_f64(waves, 1, 0)

fn tan_f64(x: f64) =
  if abs(x) < 1 << 24 then slope_f64(near_waves_f64(x), x) else slope_f64(far_waves_f64(x), x)
