# The padding is written out, the short rows are joined, and the next panel is fetched ahead.
# run: tegel auto $FILE --prepare w,b --target x86-64-v4 | grep -v '^#\|^param\|^$'
# run: tegel check $FILE --prepare w,b -D O=70 -D C=5 > /dev/null
import "nn.alg"
const C = 2048
const O = 512

input  a: f32[1, 9, 9, C]
input  w: f32[O, C, 3, 3]
input  b: f32[O]
output y: f32[1, 9, 9, O]

y = conv2d(a, w, b, 1, 1)
