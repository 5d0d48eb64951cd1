"""Tools that write only the files that they name."""

from recovery.calls import Call
from recovery.calls.tools import argument, name_words, path_arguments, text_argument

_WHOLE_WORDS = {"write", "create", "save", "overwrite"}
_EDIT_WORDS = {"edit", "editor", "replace", "patch", "insert", "append", "diff"}
_CONTENT_KEYS = ("content", "contents", "filetext", "text", "filecontent", "codecontent", "data")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def is_file_tool(call: Call) -> bool:
    """Whether it writes only the files that it names."""
    words = {*name_words(call)}
    if patch_of(call) is not None:
        return True
    if not path_arguments(call) or argument(call, "repo", "bucket", "url", "host") is not None:
        return False
    if words & _EDIT_WORDS:
        return argument(call, "command") != "view"
    if "file" in words and words & {"update", "modify"}:
        return True
    return bool(words & _WHOLE_WORDS) and ("file" in words or len(words) == 1)


def is_targeted_edit(call: Call) -> bool:
    """Whether it replaces given text or adds some, and leaves the rest of the file."""
    if (patch := patch_of(call)) is not None:
        return all(header == "*** Update File: " for header, _ in patched_files(patch))
    return is_file_tool(call) and not _writes_whole_file(call)


def written_text(call: Call) -> str | None:
    """The new content, if the call writes a whole file."""
    if patch_of(call) is None and is_file_tool(call) and _writes_whole_file(call):
        return text_argument(call, *_CONTENT_KEYS)
    return None


def patch_of(call: Call) -> str | None:
    if "patch" not in name_words(call):
        return None
    patch = text_argument(call, "patch", "input", "diff", "command", "content")
    return patch if patch and patched_files(patch) else None


def patched_files(patch: str) -> list[tuple[str, str]]:
    """Each file with its header, in `apply_patch`'s terms."""
    files, before = [], ""
    for line in patch.splitlines():
        if line.startswith(_PATCH_HEADERS):
            header, _, path = line.partition(": ")
            files.append((header + ": ", path.strip()))
        elif line.startswith("+++ ") and before.startswith("--- "):
            old, new = (each[4:].partition("\t")[0].strip() for each in (before, line))
            if new == "/dev/null":
                files.append(("*** Delete File: ", old.removeprefix("a/")))
            else:
                header = "*** Add File: " if old == "/dev/null" else "*** Update File: "
                files.append((header, new.removeprefix("b/")))
        before = line
    return files


def _writes_whole_file(call: Call) -> bool:
    words = {*name_words(call)}
    if argument(call, "append") is True or argument(call, "mode") in ("a", "append"):
        return False
    if argument(call, "command") == "create" or words & _WHOLE_WORDS:
        return True
    is_partial = argument(call, "oldstring", "oldstr", "oldtext", "old", "startline", "line")
    is_partial = is_partial or words & {"append", "insert", "replace", "patch", "diff"}
    return not is_partial and text_argument(call, *_CONTENT_KEYS) is not None
