# src/lower/tile/expressions.c
# Lanes past the end of a row are masked only if something else masks them too.
s/varies |= has_lanes(values\[i\]);/varies \&= has_lanes(values[i]);/
