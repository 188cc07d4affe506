"""Runs a command, then prints its milliseconds and peak megabytes. It must itself stay small."""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
    _, status, usage = os.wait4(child, 0)
    print(1e3 * (time.perf_counter() - start), usage.ru_maxrss / 1024)
    sys.exit(os.waitstatus_to_exitcode(status))
