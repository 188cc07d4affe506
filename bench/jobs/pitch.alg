# The difference function of the YIN pitch tracker, for each frame and lag.
input  x:      f32[N] pad 0
param  hop:    i32 = 256
param  window: i32 = 512
output diff:   f32[N // hop, LAGS]

diff[t, lag] = sum({ let d = x[t * hop + j] - x[t * hop + j + lag]; d * d } for j in 0..window)
