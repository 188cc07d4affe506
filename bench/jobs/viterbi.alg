# The log-probability of the best path through a hidden Markov model.
input  move:  f32[S, S]
input  emit:  f32[S, V]
input  seen:  u8[T]
output score: f32[S]

score[s] = emit[s, seen[0]]
repeat t in 1..T {
  score.next[s] = max(score[r] + move[r, s] for r in 0..S) + emit[s, seen[t]]
}
