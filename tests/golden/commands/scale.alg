# run: tegel run $FILE a=random:1..=9 b=random:0..W H=3 W=4 gain=2
# run: tegel run $FILE a=random b=random H=9 W=10 gain=1 -D STEP=2 --reference
# run: tegel run $FILE a=random b=random H=2 W=2 gain=1
#
# Faults in what is bound:
# run: tegel run $FILE a=random
# run: tegel run $FILE a=random b=random H=3
# run: tegel run $FILE a=random b=random H=3 W=4 gian=2 STEP=2
# run: tegel run $FILE a=random b=random H=3.5 W=4 gain=300
# run: tegel run $FILE a=random:5..5 b=random H=3 W=4 gain=2
# run: tegel run $FILE a=random b=random H=1 W=4 gain=2
# run: tegel run $FILE a=random b=random H=3 W=5 gain=2
# run: tegel run $FILE a=random b=random H=-3 W=4 gain=2
# run: tegel run $FILE a=random b=random H=3 W=4 gain=2 -D H=2
# run: tegel run $FILE a=random b=random H=3 W=4 gain=2 out=result.txt
# run: tegel check $FILE out=result.npy
#
# Files that do not fit:
# run: cp $FILE $TMP && cd $TMP && tegel run $FILE a=random b=random H=5 W=4 gain=1 out=rows.npy
# run: cd $TMP && tegel run $FILE a=rows.npy b=rows.npy gain=1
# run: cd $TMP && tegel run $FILE a=rows.npy b=random H=4 gain=1
# run: cd $TMP && tegel run $ROOT/examples/square.alg a=rows.npy 2>&1 | sed 's|.*/examples/||'
const STEP = 1
input  a:    u8[H, W]
input  b:    u8[W]
param  gain: u8
output out:  u8[H - 2, W]
require W % 2 == 0

out[y, x] = a[y + STEP, x] * gain + b[x]
