# run: tegel auto $FILE --prepare w,t K=256 N=128 M=1 --target x86-64-v3
# run: tegel explain $FILE /dev/null --prepare w,t K=2 N=128 M=64 P=64 --target x86-64-v3 --threads 1
# run: tegel check $FILE --prepare w,t --target sim >/dev/null
# run: tegel bench $FILE --prepare w K=8 N=8 M=8 P=8 --seconds 0 --json | grep -c prepare_ms
# run: tegel check $FILE --prepare w,y
# run: tegel check $FILE --prepare w --stages
input  x: f32[M, K]
input  w: f32[N, K]
input  t: f32[P] pad 0
output y: f32[M, N]

size[j]   = sum(w[j, k] * w[j, k] for k in 0..K)
acc[i, j] = sum(x[i, k] * w[j, k] for k in 0..K)
row[i, j] = sum(exp(t[i + r]) for r in 0..9)
y[i, j]   = acc[i, j] / size[j] + row[i, j]
