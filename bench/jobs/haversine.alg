# Kilometres between pairs of places, given as latitude and longitude in radians.
input  a:  f64[N, 2]
input  b:  f64[N, 2]
output km: f64[N]

fn half_sine(angle) = pow(sin(angle / 2), 2)

km[i] = 12742 * asin(sqrt(half_sine(b[i, 0] - a[i, 0]) + cos(a[i, 0]) * cos(b[i, 0]) * half_sine(b[i, 1] - a[i, 1])))
