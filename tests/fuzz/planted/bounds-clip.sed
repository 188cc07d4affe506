# src/plan/levels.c
# A fused array's box is not kept inside the one whose reads were checked.
s/reach->bounded && need->loose/false/
