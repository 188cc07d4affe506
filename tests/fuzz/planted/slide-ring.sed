# src/plan/storage.c
# A ring is sized for a window that is one shorter.
s/int_round_to_power(extents\[ring\]->constant)/int_round_to_power(extents[ring]->constant - 1)/
