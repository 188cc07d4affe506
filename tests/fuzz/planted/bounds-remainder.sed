# src/affine/hull.c
# The hull of a remainder forgets that the last value may wrap to 0.
s/index_sub(affine, b.least, last), 1)/index_sub(affine, b.least, last), 0)/
