# Something of every kind, for the schedules in this folder to get wrong.
input  a:     f32[M, N]
input  ends:  i32[M]
output out:   f32[M, N]
output total: f32[M]
output tally: i32[M, 4]

p[y, x] = a[y, x] + 1
q[y, x] = p[y, x] * 2
run[y, x] = q[y, x]
run[t, x] += run[t // 2, x] for t in 1..M
out[y, x] = run[y, x] + sum(f32(inner) for inner in 0..3)

stop[y] = clamp(index(ends[y]), 0, N)
total[y] = sum(a[y, k] for k in 0..stop[y])

tally[y, x] = 0
tally[y, s // 2] = i32(r) for r in 0..N, s in 0..4
