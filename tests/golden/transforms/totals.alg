input  a:      i32[40]
input  label:  u8[40]
output so_far: i32[40]
output groups: i32[8]

so_far[i] = sum(a[k] for k in 0..=i)
groups[g] = sum(a[i] for i in 0..40 where label[i] == g)
