# Inverse trigonometry: a polynomial gives a small angle, and reflections move it to its place.

import "bits.alg"

# The smaller of two magnitudes over the larger. Two zeros lie along the axis, and two infinities on
# the diagonal.
fn octant_slope(rise, run) = {
  let (smaller, larger) = if rise > run then (run, rise) else (rise, run)
  if rise != run then smaller / larger else if rise == 0 then 0 else 1
}

fn unfold_octant(angle, steep, leftward) = {
  let in_quadrant = if steep then pi / 2 - angle else angle
  if leftward then pi - in_quadrant else in_quadrant
}

fn atan2_f32(y: f32, x: f32) = {
  let slope = octant_slope(abs(y), abs(x))
  let z = slope * slope
  let tail =
    -0.333331525 + z * (0.199937731 + z * (-0.142110571 + z * (0.106660135 + z * (
    -0.0755223408 + z * (0.0432120897 + z * (-0.0163680706 + z * 0.00292072771))))))
  let angle = unfold_octant(slope + slope * z * tail, abs(y) > abs(x), sign_bit_f32(x) != 0)
  flip_f32(angle, sign_bit_f32(y))
}

fn atan2_f64(y: f64, x: f64) = {
  let slope = octant_slope(abs(y), abs(x))
  let z = slope * slope
  let tail =
    -0.3333333333333186 + z * (0.19999999999755055 + z * (-0.14285714271336658 + z * (
    0.11111110678795955 + z * (-0.09090901236115605 + z * (0.07692212937902286 + z * (
    -0.06665860415958695 + z * (0.05877308047794812 + z * (-0.05239234083219074 + z * (
    0.046739528162832784 + z * (-0.040926455004389135 + z * (0.034067937750075133 + z * (
    -0.025826966301347485 + z * (0.016978208122367836 + z * (-0.00918468984571334 + z * (
    0.0038560464567013912 + z * (-0.0011640984824753944 + z * (0.00022302848755293756 + z *
    -2.0259191018616293e-05)))))))))))))))))
  let angle = unfold_octant(slope + slope * z * tail, abs(y) > abs(x), sign_bit_f64(x) != 0)
  flip_f64(angle, sign_bit_f64(y))
}

fn atan(x) = atan2(x, 1)

# (s, s^2). The arcsine of s is that of a, or above 1/2 is half of what that lacks of a right angle.
fn fold_sine(a) = if a > 0.5 then (sqrt(0.5 - 0.5 * a), 0.5 - 0.5 * a) else (a, a * a)

fn small_asin_f32(a) = {
  let (s, z) = fold_sine(a)
  s + s * z * (0.166667521 + z * (0.0749529749 + z * (0.0454703793 + z * (0.0241795126 + z *
  0.0421663038))))
}

fn small_asin_f64(a) = {
  let (s, z) = fold_sine(a)
  s + s * z * (0.16666666666665408 + z * (0.07500000000336995 + z * (0.044642856828342625 + z * (
  0.03038195913638776 + z * (0.022371758064253823 + z * (0.017359704555766946 + z * (
  0.013885237510344936 + z * (0.012169198248833994 + z * (0.006528032962791532 + z * (
  0.01952810831411285 + z * (-0.016224008575020626 + z * 0.03191210386840864)))))))))))
}

fn unfold_sine(a, small) = if a > 0.5 then pi / 2 - 2 * small else small
fn unfold_cosine(x, small) =
  if x > 0.5 then 2 * small else if x < -0.5 then pi - 2 * small else pi / 2 - copysign(small, x)

fn asin_f32(x: f32) = copysign(unfold_sine(abs(x), small_asin_f32(abs(x))), x)
fn asin_f64(x: f64) = copysign(unfold_sine(abs(x), small_asin_f64(abs(x))), x)
fn acos_f32(x: f32) = unfold_cosine(x, small_asin_f32(abs(x)))
fn acos_f64(x: f64) = unfold_cosine(x, small_asin_f64(abs(x)))
