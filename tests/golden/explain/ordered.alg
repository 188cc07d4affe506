# A scan and independent steps can have lanes, and following the advice ends it. A recurrence cannot.
# run: tegel explain $FILE /dev/null N=4096 --target x86-64-v3 --threads 1 | grep -A3 warning
# run: printf 'vectorize total:1 [i = 8] along i\nvectorize echo:1 [i = 16]\n' > $TMP/lanes.sched; tegel explain $FILE $TMP/lanes.sched N=4096 --target x86-64-v3 --threads 1 | grep -o 'warning.*'
input  a:     i32[N]
output total: i32[N]
output echo:  i32[N]
output mixed: i32[N]

total[i] = 0
total[i] = total[i - 1] + a[i] for i in 1..N
echo[i] = 0
echo[i] = echo[i - 100] // 2 + a[i] for i in 100..N
mixed[i] = 0
mixed[i] = mixed[i - 1] * mixed[i - 1] + (mixed[i - 1] >> 3) + a[i] for i in 1..N
