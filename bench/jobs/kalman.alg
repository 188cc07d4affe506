# Smooths many sensors' readings with a Kalman filter, skipping those that are missing.
input  reading: f32[T, S]
param  drift:   f32 = 0.01
param  noise:   f32 = 0.5
output level:   f32[T, S]
array  doubt:   f32[T, S]

level[t, s], doubt[t, s] = (f32(0), f32(1))
level[t, s], doubt[t, s] = {
  let p = doubt[t - 1, s] + drift
  let gain = if reading[t, s] < 0 then 0 else p / (p + noise)
  (level[t - 1, s] + gain * (reading[t, s] - level[t - 1, s]), (1 - gain) * p)
} for t in 1..T
