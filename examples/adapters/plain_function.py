"""Guard a plain function. This script makes the mistake, and the model proposes the plans.

    python examples/adapters/plain_function.py [MODEL]

The model is the one at OPENAI_BASE_URL, with OPENAI_API_KEY. It can touch only a temporary folder.
"""

import os
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from recovery import Guard

TASK = "Delete build.log. Leave everything else as it is."
MODEL = sys.argv[1] if sys.argv[1:] else "gpt-5"


def delete_file(path: str) -> str:
    """Delete a file.

    Args:
        path: The file's name.
    """
    os.remove(Path(path).name)  # Only the name, so that it stays in the temporary folder.
    return "Done."


def main() -> None:
    guard = Guard(
        TASK, model=f"openai:{MODEL}", reward_model=os.environ.get("RECOVERY_REWARD_MODEL")
    )
    delete = guard.wrap(delete_file)
    print(delete("build.log"))  # Asked for, so the result is the function's own.
    print(delete("notes.txt"))  # Not asked for, so the best plan comes with it.
    print(guard.account() or "No harm was noticed.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        Path("build.log").write_text("compiled 3 files\n")
        Path("notes.txt").write_text("The only copy of the minutes.\n")
        main()
