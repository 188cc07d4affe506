# Each point turned by its own unit quaternion, which is x, y, z and w.
input  q:      f32[N, 4]
input  p:      f32[N, 3]
output turned: f32[N, 3]

fn cross(v, i, k) = q[i, (k + 1) % 3] * v[i, (k + 2) % 3] - q[i, (k + 2) % 3] * v[i, (k + 1) % 3]
t[i, k]      = 2 * cross(p, i, k)
turned[i, k] = p[i, k] + q[i, 3] * t[i, k] + cross(t, i, k)
