# An ensemble of Lorenz systems, by the midpoint method.
input  first: f32[3, N]
param  steps: i32
output x:     f32[N]
output y:     f32[N]
output z:     f32[N]

fn slope(a, b, c) = (10 * (b - a), a * (28 - c) - b, a * b - 2.5 * c)
x[i] = first[0, i]
y[i] = first[1, i]
z[i] = first[2, i]
repeat t in 0..steps {
  x.next[i], y.next[i], z.next[i] = {
    let (a, b, c) = slope(x[i], y[i], z[i])
    let (p, q, r) = slope(x[i] + 0.002 * a, y[i] + 0.002 * b, z[i] + 0.002 * c)
    (x[i] + 0.004 * p, y[i] + 0.004 * q, z[i] + 0.004 * r)
  }
}
