# src/plan/runs.c
# A loop inside a tile counts a long sum's runs from the tile's start, and not the range's.
s/index_add(affine, loop->nest->counter, index_div(affine, done, size))/loop->nest->counter/
