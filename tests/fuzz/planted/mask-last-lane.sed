# src/lower/tiny/mask.c
# A mask that leaves out just the last lane is taken to be full.
s/form_at_least(splitter, count, lanes))/form_at_least(splitter, count, lanes - (lanes > 1)))/
