# The spectral centroid and flatness of each frame.
input  magnitude: f32[F, K]
output centroid:  f32[F]
output flatness:  f32[F]

total[f]    = sum(magnitude[f, k] for k in 0..K)
centroid[f] = sum(f32(k) * magnitude[f, k] for k in 0..K) / total[f]
flatness[f] = exp(sum(log(magnitude[f, k] + 1e-10) for k in 0..K) / f32(K)) * f32(K) / total[f]
