# src/plan/loops.c
# The last tile moves back over an array that is advanced in place.
s/map_get(&planner->unmoved, loop) ||//
