# Spreads the least label through a graph of fixed degree, until nothing changes.
input  neighbour: i32[V, D]
output label:     i32[V]

label[v] = i32(v)
changed[] = true
repeat t in 0..V while changed[] {
  label.next[v] = min(label[v], min(label[neighbour[v, d]] for d in 0..D))
  changed.next[] = any(label.next[v] != label[v] for v in 0..V)
}
