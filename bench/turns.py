"""Times Python functions against each other."""

import math
import time

TURN_SECONDS = 0.03


def least_ms(contestants, seconds=0.3):
    """They take turns, at least two each."""
    best = dict.fromkeys(contestants, math.inf)
    end, rounds = time.perf_counter() + seconds, 0
    while rounds < 2 or time.perf_counter() < end:
        rounds += 1
        for name, call in contestants.items():
            now = time.perf_counter()
            turn_end = now + TURN_SECONDS
            while now < turn_end:
                call()
                before, now = now, time.perf_counter()
                best[name] = min(best[name], 1e3 * (now - before))
    return best
