# run: tegel compile $FILE --emit tile --target x86-64-v3
input  a: f32[N]
input  b: float32[N]
input  c: f32
input  d: f32[-1]
input  e: f32[i32(a[0])]
input  f: f32[N] pad mirror
input  g: u8[N] pad 0.5
input  h: u8[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
array  t: f32[K]
param  p: f32[3]
param  q: index = N
param  r: u8 = i32(1)
const  HALF = N // 2
let first = a[0]
require a[0] > 0
require 1 > 2
input  gates: f32[3 * G, G]
input  pairs: f32[2 * P]
output out: f32[N]
