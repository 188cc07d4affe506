# The angle from each complex sample to the next.
input  iq:    f32[N, 2]
output sound: f32[N - 1]

sound[n] = atan2(iq[n + 1, 1] * iq[n, 0] - iq[n + 1, 0] * iq[n, 1],
                 iq[n + 1, 0] * iq[n, 0] + iq[n + 1, 1] * iq[n, 1])
