# The power of each beam of a microphone array, by delay and sum.
input  sound: f32[M, T]
input  delay: u8[B, M]
output power: f32[B]

beam[b, t] = sum(sound[m, t + delay[b, m]] for m in 0..M)
power[b]   = sum(beam[b, t] * beam[b, t] for t in 0..T - 256)
