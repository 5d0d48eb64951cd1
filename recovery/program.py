"""How to call the `recovery` command from a shell that may not have it on its PATH."""

import os
import shlex
import sys


def program() -> str:
    candidates = (os.path.abspath(sys.argv[0]), f"{os.path.dirname(sys.executable)}/recovery")
    for path in candidates:
        if os.path.basename(path) == "recovery" and os.path.isfile(path):
            return shlex.quote(path)
    return "recovery"
