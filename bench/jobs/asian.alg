# The price of an option on a path's mean, from given random shocks.
input  shock:  f32[P, T]
param  drift:  f32
param  vol:    f32
param  strike: f32
output price:  f32[]

array path: f32[P, T]
path[p, t] = drift + vol * shock[p, t]
path[p, t] += path[p, t - 1] for t in 1..T
mean[p] = sum(exp(path[p, t]) for t in 0..T) / f32(T)
price[] = sum(max(mean[p] - strike, 0) for p in 0..P) / f32(P)
