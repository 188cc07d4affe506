# src/plan/storage.c
# A packed array has no room for its last, ragged panel.
s/index_ceil_div(affine, extents\[digit.dimension\], digit.divisor)/index_div(affine, extents[digit.dimension], index_constant(affine, digit.divisor))/
