# The discounts given on small orders in one year.
input  day:      i32[N]
input  discount: f32[N]
input  quantity: i32[N]
input  price:    f32[N]
param  first:    i32
output total:    f64[]

total[] = sum(f64(price[i] * discount[i]) for i in 0..N
              where first <= day[i] < first + 365 and 0.05 <= discount[i] <= 0.07 and quantity[i] < 24)
