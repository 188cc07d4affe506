# src/lower/tile/expressions.c
# Lanes past the end of a row are masked only if something else masks them too.
s/any_varies(1, &mask, -1) || /any_varies(1, \&mask, -1) \&\& /
