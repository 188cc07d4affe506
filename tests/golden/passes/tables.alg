# The cosines are worked out at compile time, and loaded as a block.
# run: echo 'vectorize out [i = 8]' >$TMP/lanes.sched; tegel compile $FILE $TMP/lanes.sched --target x86-64-v3 --emit loop
input  a:   f32[8]
output out: f32[8]

out[i] = a[i] * cos(f32(i) * (pi / 4))
