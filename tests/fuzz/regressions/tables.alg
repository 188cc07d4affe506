# Maths that becomes tables: of one variable, of two, of a byte under an `if`, and in a subscript.
input  a:     i8[N, 6]
output wave:  f32[N, 6]
output mixed: f64[N, 6]
output curve: f32[N, 6]
output votes: i32[9]

turn[k] = sin(f32(k) * 0.7)
wave[n, x] = turn[x - 2] * f32(a[n, x]) + turn[x + 3]
mixed[n, x] = sum(f64(a[n, k]) * cos(f64((2 * x + 1) * k) * (pi / 12)) for k in reverse(1..6))
curve[n, x] = if n > 0 then pow(abs(f32(a[n - 1, x])) / 128, 2.2) else 0
votes[b] = 0
votes[clamp(i32(4 + f32(a[n, 0]) / 32 * cos(f32(t))), 0, 8)] += 1 for n in 0..N, t in 0..7
