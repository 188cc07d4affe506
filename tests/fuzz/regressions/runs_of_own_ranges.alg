output out12: f32[W]
out12[x] = sum(1 for r13 in x..W)
