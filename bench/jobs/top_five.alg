# How many examples have their label among their five best scores.
input  score: f32[B, C]
input  label: i32[B]
output right: i32[]

above[b] = sum(i32(score[b, c] > score[b, label[b]]) for c in 0..C)
right[]  = sum(i32(above[b] < 5) for b in 0..B)
