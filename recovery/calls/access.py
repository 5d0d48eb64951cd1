"""What a tool call may change, told from its text before it runs.

Hooks load this on every step, so the shell parser loads only for a shell call.
"""

import os
from itertools import islice

from recovery.calls import Call
from recovery.calls.file_tools import (
    is_file_tool,
    is_targeted_edit,
    patch_of,
    patched_files,
    written_text,
)
from recovery.calls.paths import ANY_DEPTH, MAX_PATH_LENGTH, is_pattern, located, matches, name_of
from recovery.calls.tools import (
    argument,
    code_of,
    command_of,
    folder_of,
    leaves,
    name_words,
    path_arguments,
    split_name,
)
from recovery.calls.words import UNKNOWN, plain

__all__ = [
    "command_of",
    "is_file_tool",
    "is_targeted_edit",
    "may_write",
    "named_paths",
    "written_text",
]

MAX_PATHS = 500
_MAX_ENTRIES_SEEN = 20_000
_READING = """
    read get list ls search grep glob find view show describe cat stat screenshot lookup count
"""
_CHANGING = """
    write set put post create delete remove update edit replace send move rename add mark run exec
    execute apply clear reset kill stop and or then drop purge save upload share pay buy cancel
"""
_HARMLESS_TOOLS = """
    todowrite todoread writetodos updateplan webfetch think askuserquestion askuser exitplanmode
    enterplanmode bashoutput taskoutput finalanswer directorytree gitstatus gitlog gitdiff
"""
_PATH_WORDS = {"path", "paths", "file", "files", "filename", "filepath", "dir", "directory"}
_PATH_WORDS |= {"folder", "source", "src", "destination", "dest", "dst", "target", "output"}


def may_write(call: Call) -> bool:
    """False only if the call surely changes nothing anywhere."""
    source = command_of(call)
    if source is None:
        return not _is_reading_tool(call)
    from recovery.calls.reading import only_reads
    from recovery.calls.shell import parse

    script = parse(source, folder_of(call))
    return not script.is_complete or any(
        command.overwrites or command.appends or not only_reads(command)
        for command in script.commands
    )


def named_paths(call: Call) -> list[str]:
    """The absolute paths that it may write, remove or change the mode of. Some may not exist."""
    found = _Paths()
    if (source := command_of(call)) is not None:
        _add_from_script(found, source, folder_of(call))
    elif (patch := patch_of(call)) is not None:
        found.add([path for _, path in patched_files(patch)], call.folder, literal=True)
    elif is_file_tool(call):
        found.add(path_arguments(call), call.folder, literal=True)
    elif (code := code_of(call)) is not None:
        from recovery.calls.code import path_literals

        found.add(path_literals(code), call.folder, sure=False)
    elif not _is_reading_tool(call):
        path_words = _PATH_WORDS - {"source", "src"} if "copy" in name_words(call) else _PATH_WORDS
        for key, value in leaves(call.arguments):
            if isinstance(value, str) and path_words.issuperset(split_name(key[:50]) or [""]):
                found.add([value], call.folder, sure=False)
    return list(found.paths)[:MAX_PATHS]


def _is_reading_tool(call: Call) -> bool:
    words = name_words(call)
    if "".join(words) in _HARMLESS_TOOLS.split():
        return True
    if "editor" in words or "edit" in words:
        return argument(call, "command") == "view"
    # The verb comes first, or after a service's name, as in `slack_list_channels`.
    verbs = [word for word in words[:2] if word in _READING.split()]
    is_noun = verbs == words[1:] and verbs[:1] in (["list"], ["view"], ["count"], ["show"])
    return bool(verbs) and not is_noun and {*words}.isdisjoint(_CHANGING.split())


def _add_from_script(found: "_Paths", source: str, folder: str) -> None:
    from recovery.calls.shell import parse
    from recovery.calls.writing import COPIERS, copy_of, written_by

    for command in parse(source, folder).commands:
        if command.host:
            continue
        written, guessed = written_by(command)
        if command.program in COPIERS and written and not command.has("--delete", "-T"):
            # Copying into a folder touches only the new names, and the folder may be huge.
            sources, destination = copy_of(command)
            is_folder = os.path.isdir(_absolute(destination, command.folder))
            if is_folder and not any(source.endswith(("/", ".")) for source in sources):
                copied = _Paths()
                copied.add(sources, command.folder)
                names = [name_of(path) for path in copied.paths]
                written = written[:-1] + [f"{destination}/{name}" for name in names]
        found.add([*command.overwrites, *command.appends, *written], command.folder)
        found.add(guessed, command.folder, sure=False)


class _Paths:
    def __init__(self) -> None:
        self.paths: dict[str, None] = {}
        self._entries_left = _MAX_ENTRIES_SEEN

    def add(self, words: list[str], folder: str, sure: bool = True, literal: bool = False) -> None:
        """Words that are not `sure` to be paths count if they exist, or look like one."""
        for word in words:
            if len(self.paths) >= MAX_PATHS:
                return
            if not word or len(word) > MAX_PATH_LENGTH or not (sure or _could_be_path(word)):
                continue
            path = _absolute(word, folder)
            if not path:
                continue
            if is_pattern(word) and not literal and not os.path.lexists(path):
                self.paths.update(dict.fromkeys(self._matching(path)))
            elif sure or os.path.lexists(path) or _looks_like_path(word):
                self.paths[path] = None

    def _matching(self, pattern: str) -> list[str]:
        """Where there are too many matches, or a search at any depth, the folder stands in."""
        paths = ["/"]
        for part in pattern.split("/"):
            if part == ANY_DEPTH:
                break
            if not is_pattern(part):
                paths = [os.path.join(path, part) for path in paths]
                continue
            found = [os.path.join(path, name) for path in paths for name in self._list(path, part)]
            if len(found) > MAX_PATHS // 2 or self._entries_left <= 0:
                break
            paths = found
        return [os.path.normpath(path) for path in paths if os.path.lexists(path)]

    def _list(self, folder: str, pattern: str) -> list[str]:
        try:
            with os.scandir(folder) as entries:
                names = [entry.name for entry in islice(entries, max(self._entries_left, 0))]
        except (OSError, ValueError):
            return []
        self._entries_left -= len(names)
        return sorted(
            n for n in names if matches(n, pattern) and (n[0] != "." or pattern[0] == ".")
        )


def _absolute(word: str, folder: str) -> str:
    """Empty if it cannot be known."""
    path = located(word, folder)
    try:
        if UNKNOWN in path:
            # The agent's shell most likely has the same environment as this process.
            path = os.path.expandvars(plain(path))
            path = "" if "$" in path or UNKNOWN in (word, folder) else located(path, folder)
        path = os.path.expanduser(path)
        os.fsencode(path)
    except ValueError:
        return ""
    return os.path.normpath(path) if os.path.isabs(path) and "\0" not in path else ""


def _could_be_path(word: str) -> bool:
    return "\n" not in word and "://" not in word


def _looks_like_path(word: str) -> bool:
    is_one_word = not any(char in word for char in " =:{(")
    return word.startswith(("/", "~/", "./", "../")) or (is_one_word and "." in name_of(word))
