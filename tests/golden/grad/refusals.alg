# run: tegel grad $FILE --of a
# run: tegel grad $FILE --of b
# run: tegel grad $FILE --of c
# run: tegel grad $FILE --of d
# run: tegel grad $FILE --of n,z --saved a
# run: tegel grad $FILE --of d,d
# run: tegel grad $FILE mine.sched
# run: tegel grad $ROOT/examples/blur.alg 2>&1 | sed 's/.*error/error/'
# run: tegel check $FILE --of d
input  a:   f32[N]
input  b:   f32[N]
input  c:   f32[N]
input  d:   f32[N]
param  n:   i32 = 1
output out: f32[N]
array  run: f32[N]

all[]  = prod(a[i] for i in 0..N)
run[i] = b[i]
run[i] += run[i - 1] for i in 1..N
most[] = 0.0
most[] max= c[i] for i in 0..N
out[i] = all[] + run[i] * d[i] + most[]
