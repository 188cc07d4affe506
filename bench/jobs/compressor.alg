# Turns down the loud passages of a stereo track.
input  sound: i16[N, 2] pad 0
output out:   i16[N, 2]

loudness[n] = sum(pow(f32(sound[n - k, c]) / 32768, 2) for k in 0..32, c in 0..2) / 64
gain[n]     = pow(max(loudness[n] * 16, 1), -0.375)
out[n, c]   = i16(round(f32(sound[n, c]) * gain[n]))
