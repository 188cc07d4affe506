# Adds a few delayed copies of a sound.
input  sound: f32[N] pad 0
input  delay: i32[K]
input  gain:  f32[K]
output out:   f32[N]

out[n] = sound[n] + sum(gain[k] * sound[n - delay[k]] for k in 0..K)
