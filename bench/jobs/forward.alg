# The log-likelihood of a sequence under a hidden Markov model.
input  move:  f32[S, S]
input  emit:  f32[K, S]
input  seen:  u8[T]
output score: f32[]

array belief: f32[S]
belief[s] = 1 / f32(S)
score[]   = 0
repeat t in 0..T {
  ahead[s] = sum(belief[r] * move[r, s] for r in 0..S) * emit[seen[t], s]
  total[]  = sum(ahead[s] for s in 0..S)
  belief.next[s] = ahead[s] / total[]
  score.next[]   = score[] + log(total[])
}
