input a: i16[N]
input b: u16[N]
output logical: u64[N]
output arithmetic: i64[N]
output twice: i64[N]
logical[i] = (u64(a[i]) * u64(a[N - 1 - i])) >> 16
arithmetic[i] = i64(b[i]) * i64(b[N - 1 - i]) // 65536
twice[i] = i64(b[i]) * i64(b[i]) >> 8 >> 8
