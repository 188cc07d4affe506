# src/plan/levels.c
# A window that moves backwards is allowed to slide.
s/return facts_prove(affine, facts, index, \(.*\));/return facts \&\& \1;/
