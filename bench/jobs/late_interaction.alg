# Scores documents by each query token's best match.
input  query:     f32[Q, D]
input  documents: f32[N, T, D]
output score:     f32[N]

score[n] = sum(max(sum(query[q, d] * documents[n, t, d] for d in 0..D) for t in 0..T) for q in 0..Q)
