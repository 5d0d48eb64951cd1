"""Paths as commands spell them, which may be on another machine or in a saved trace."""

import posixpath

from recovery.calls.words import UNKNOWN

# In a path, stands for the search that `find` makes: `src/**/*.pyc`.
ANY_DEPTH = "**"
MAX_PATH_LENGTH = 1024


def located(path: str, folder: str) -> str:
    """Joined to `folder` and normalised. `~` stays as it is."""
    path = path[:MAX_PATH_LENGTH]
    if path.startswith(("/", "~", UNKNOWN)) or path[1:3] in (":\\", ":/"):
        folder = ""
    return posixpath.normpath(posixpath.join(folder[:MAX_PATH_LENGTH], path))


def is_pattern(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


def is_within(path: str, folder: str) -> bool:
    if folder == ".":
        return not path.startswith(("/", "~", "..", UNKNOWN))
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def name_of(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def extension_of(path: str) -> str:
    stem, _, extension = name_of(path).rpartition(".")
    return extension.lower() if stem else ""


def is_remote(path: str) -> bool:
    """`host:path`, or an address such as `s3://bucket`."""
    return path.partition("/")[0].find(":") > 1


def matches(name: str, pattern: str) -> bool:
    """Like `fnmatch`, which compiles a regular expression. `?` and `[...]` count as `*`."""
    if name == pattern:
        return True
    if "[" in pattern and "]" in pattern:
        pattern = pattern[: pattern.index("[")] + "*" + pattern[pattern.rindex("]") + 1 :]
    first, *middle = pattern.replace("?", "*").split("*")
    if not middle or not name.startswith(first):
        return False
    at = len(first)
    for piece in middle[:-1]:
        at = name.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return name[at:].endswith(middle[-1])
