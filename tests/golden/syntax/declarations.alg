# run: tegel compile $FILE --emit tile --target x86-64-v3
inptu a: f32[N]
input b f32[N]
input c: f32[N] padding edge
input input: f32[N]
param sigma = 1.5
output[i] = 0
out[i] = input[i]
out[i] mean= 1
Func blur
float x = 1
