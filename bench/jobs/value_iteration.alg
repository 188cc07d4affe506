# The value of each state of a game in which a move leads to one other state.
input  leads:  i32[S, 4]
input  reward: f32[S, 4]
param  steps:  i32
output value:  f32[S]

value[s] = 0
repeat t in 0..steps {
  value.next[s] = max(reward[s, a] + 0.9 * value[leads[s, a]] for a in 0..4)
}
