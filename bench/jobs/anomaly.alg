# Each month's temperature less that month's mean over the years, with gaps as NaN.
input  heat: f32[Y, 12, P]
output out:  f32[Y, 12, P]

total[m, p]  = sum(heat[y, m, p] for y in 0..Y where not isnan(heat[y, m, p]))
count[m, p]  = sum(1 for y in 0..Y where not isnan(heat[y, m, p]))
out[y, m, p] = if isnan(heat[y, m, p]) then 0 else heat[y, m, p] - total[m, p] / f32(count[m, p])
