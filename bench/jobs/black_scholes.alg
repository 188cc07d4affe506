# The prices of European options.
input  spot:   f64[N]
input  strike: f64[N]
input  years:  f64[N]
param  rate:   f64
param  vol:    f64
output call:   f64[N]
output put:    f64[N]

fn cdf(x) = 0.5 + 0.5 * erf(x / sqrt(2.0))
d1[i]      = (log(spot[i] / strike[i]) + (rate + vol * vol / 2) * years[i]) / (vol * sqrt(years[i]))
d2[i]      = d1[i] - vol * sqrt(years[i])
present[i] = strike[i] * exp(-rate * years[i])
call[i]    = spot[i] * cdf(d1[i]) - present[i] * cdf(d2[i])
put[i]     = call[i] - spot[i] + present[i]
