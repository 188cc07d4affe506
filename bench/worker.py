"""The far end of `processes.isolated`: replaces the job in a file with its result or its error."""

import pickle
import sys
from pathlib import Path

from .processes import BenchError

if __name__ == "__main__":
    letter = Path(sys.argv[1])
    try:
        result = pickle.loads(letter.read_bytes())()
    except BenchError as error:
        result = error
    letter.write_bytes(pickle.dumps(result))
