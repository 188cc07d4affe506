# The mean of the values with each key.
input  key:   i32[N]
input  value: f64[N]
output mean:  f64[G]

array total: f64[G]
array count: i32[G]
total[g] = 0
total[key[i]] += value[i] for i in 0..N
count[g] = 0
count[key[i]] += 1 for i in 0..N
mean[g] = total[g] / f64(count[g])
