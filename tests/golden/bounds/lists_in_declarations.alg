# A list that a declaration subscripts is checked on entry, unless an `if` passes it by.
# run: tegel run $FILE a=random:1..=1 N=2 shape=7 limit=1 border=1
# run: tegel run $FILE a=random N=2 shape=2 limit=1 border=1
# run: tegel run $FILE a=random N=2 shape=1 limit=-1 border=1
# run: tegel run $FILE a=random N=2 shape=1 limit=1 border=2
param  shape:  i32
param  limit:  i32
param  border: i32
input  a: i32[N] pad [10, 20][border]
output b: i32[if shape < 5 then [3, 5][shape] else 4]
require N < [8, 9][limit]

b[i] = a[i]
