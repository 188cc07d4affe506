# What an arm that is not chosen would have read gives no NaN, even through another array.
# run: tegel grad $FILE | tee $TMP/g.alg; tegel run $TMP/g.alg x=random:-1..0 y_grad=random N=3
input  x: f32[N]
output y: f32[N]

root[i] = sqrt(x[i])
y[i]    = if x[i] > 0 then root[i] + log(x[i]) else 0
