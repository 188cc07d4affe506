# The strength of each frequency in samples that are not evenly spaced.
input  time:      f64[N]
input  value:     f64[N]
input  frequency: f64[F]
output power:     f64[F]

power[f] = pow(sum(value[n] * cos(frequency[f] * time[n]) for n in 0..N), 2) + pow(sum(value[n] * sin(frequency[f] * time[n]) for n in 0..N), 2)
