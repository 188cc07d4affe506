# Many reordered sums get one warning.
# run: tegel explain $FILE N=4096 --target x86-64-v3 --threads 1 | grep -o 'warning.*reorder]'
input  a:   f32[N]
output out: f32[]

s@0[] = 0.0
for n in 1..=6 { s@n[] = sum(a[i] - s@(n - 1)[] for i in 0..N) }
out[] = s@6[]
