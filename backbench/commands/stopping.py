"""What a long command says when it is stopped."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. The same command again resumes.", file=sys.stderr)
        raise
