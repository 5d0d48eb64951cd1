"""Putting the edits that were made after the damage onto the good version."""

import os
import subprocess
import tempfile

from recovery.detection.effects import SAMPLE_BYTES


def merged(good: bytes, wreck: bytes, now: bytes, scratch: str) -> bytes | None:
    """None if they conflict, or if one is not text or was not read whole."""
    if any(len(text) >= SAMPLE_BYTES or b"\0" in text for text in (now, wreck, good)):
        return None
    if now.startswith(good) and not wreck.startswith(good):
        return now
    if wreck.endswith(b"\n") and now.startswith(wreck) and good.endswith(b"\n"):
        return good + now[len(wreck) :]
    folder = tempfile.mkdtemp(dir=scratch)
    for name, text in zip("abc", (now, wreck, good), strict=True):
        with open(os.path.join(folder, name), "wb") as file:
            file.write(text)
    done = subprocess.run(["git", "merge-file", "-p", *"abc"], cwd=folder, capture_output=True)
    return None if done.returncode else done.stdout
