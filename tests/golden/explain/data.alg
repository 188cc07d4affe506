# run: tegel explain $FILE data.sched R=1001 NNZ=16000 N=1000000 --target x86-64-v3 --threads 1
input  start: i32[R]
input  column: i32[NNZ]
input  x: f32[N]
output y: f32[R - 1]
output lower: f32[R - 1]

y[i] = sum(x[column[p]] for p in start[i]..start[i + 1])
lower[i] = sum(y[j] for j in 0..=i)
