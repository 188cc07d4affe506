# run: tegel explain $FILE costly.sched N=1000 --target x86-64-v3 --threads 1
input  a: f32[N]
output out: f32[N - 8]

soft[i] = tanh(a[i])
out[i] = soft[i] + soft[i + 2] + soft[i + 4] + soft[i + 6] + soft[i + 8] + soft[i + 1]
