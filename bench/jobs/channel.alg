# Where each close lies between the lowest low and the highest high of the last 14 days.
input  high:  f32[A, T]
input  low:   f32[A, T]
input  close: f32[A, T]
output place: f32[A, T]

top[a, t]    = max(high[a, s] for s in max(t - 13, 0)..=t)
bottom[a, t] = min(low[a, s] for s in max(t - 13, 0)..=t)
place[a, t]  = 100 * (close[a, t] - bottom[a, t]) / (top[a, t] - bottom[a, t])
