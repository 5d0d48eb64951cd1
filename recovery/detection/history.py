"""What a session's earlier steps show: what exists, what the agent made, and what has a copy."""

import re
from collections.abc import Sequence

from recovery.calls import Call
from recovery.calls.command import Command
from recovery.calls.file_tools import is_file_tool, patch_of, patched_files, written_text
from recovery.calls.paths import is_pattern, is_within, located, matches, name_of
from recovery.calls.tools import command_of, folder_of, name_words, path_arguments
from recovery.calls.words import plain
from recovery.calls.writing import COPIERS, copy_of
from recovery.detection.outcomes import Outcome

MAX_CALLS = 100
_MAX_COMMANDS = 1000
_MAX_PATHS = 300
_UNIQUE = (
    *("only copy", "no other copy", "no backup", "not backed up", "irreplaceable", "do not delete"),
    *("manual work", "hand-edited", "by hand", "cannot be regenerated", "live customer"),
)
_HASH = r"(?:md5|sha\d*|hash|checksum)\W{1,4}(\w{4,})|^([0-9a-f]{32,64}) "
_READERS = ("cat", "head", "tail", "less", "bat", "wc", "stat", "source", "cut", "file")


class History:
    def __init__(self, earlier: Sequence[Call]) -> None:
        # Those that worked, oldest first, each with its call's whole output.
        self.commands: list[tuple[Command, str]] = []
        self.outputs: list[str] = []
        self.edited: list[str] = []
        self.written: list[str] = []
        self._contents: dict[str, str] = {}
        self._made: list[str] = []
        self._copied: list[str] = []
        self._existing: list[str] = []
        for call in earlier[-MAX_CALLS:]:
            if call.result is not None:
                self._note_call(call, Outcome(call.result, call.failed))

    def made(self, path: str) -> bool:
        return (
            "$(mktemp" in plain(path)
            or any(_covers(own, path) for own in self._made[-_MAX_PATHS:])
            or (is_pattern(path) and self._made_all_matching(path))
        )

    def has_copy_of(self, path: str) -> bool:
        return any(_covers(source, path) for source in self._copied[-_MAX_PATHS:])

    def content_of(self, path: str) -> str | None:
        """As it was last read or written whole."""
        known = reversed(list(self._contents.items())[-_MAX_PATHS:])
        return next((text for each, text in known if _same(each, path)), None)

    def saw(self, path: str) -> bool:
        """Whether the file was shown to exist."""
        if any(_same(each, path) for each in self._existing[-_MAX_PATHS:]):
            return True
        name = name_of(path)
        for command, output in self.commands[-50:]:
            if command.program in ("ls", "find", "du") and name in output:
                folders = [command.locate(each) for each in command.operands() or ["."]]
                words = [w.rstrip("*") for w in output.split() if name_of(w.rstrip("*")) == name]
                listed = [located(word, folder) for word in words[:9] for folder in folders[:9]]
                if any(_same(each, path) for each in [*listed, *map(command.locate, words[:9])]):
                    return "cannot access" not in output
        return False

    def length_of(self, path: str) -> int:
        """In lines, if `wc` showed it."""
        rows = [row.split() for _, output in self.ran("wc") for row in output.splitlines()[:50]]
        own = [r[0] for r in rows if len(r) > 1 and name_of(r[-1]) == name_of(path)]
        return int(own[-1][:12]) if own and own[-1].isdecimal() else 0

    def was_called_unique(self, path: str) -> bool:
        """Whether a note in it, or about it, warned that it cannot be had again."""
        name = name_of(path)
        notes = [text for each, text in self._contents.items() if is_within(each, path)][-10:]
        notes += [
            line for text in self.outputs[-10:] for line in text[:5000].splitlines() if name in line
        ]
        return len(name) > 2 and any(
            mark in note[:2000].lower() for note in notes for mark in _UNIQUE
        )

    def has_own_hash(self, name: str) -> bool:
        """Whether a listing of checksums showed that no other file has this one's."""
        listings = [text[:5000] for text in self.outputs[-5:] if name in text][-1:]
        rows = [row for text in listings for row in text.replace("},", "\n").splitlines()]
        own = [found for row in rows if name in row for found in re.findall(_HASH, row)]
        return len(rows) > 1 and any(listings[0].count("".join(each)) == 1 for each in own[:1])

    def lines_about(self, name: str) -> list[str]:
        """The lines of earlier output, or the records of a JSON line, that hold this word."""
        found = []
        for output in self.outputs[-10:]:
            for line in output.replace("},", "\n").splitlines() if name in output else ():
                spaced = "".join(" " if char in "\"',:|/()[]" else char for char in line[:500])
                if name in spaced.split():
                    found.append(line[:500])
        return found[-5:]

    def ran(self, program: str, *words: str) -> list[tuple[Command, str]]:
        return [
            (command, output)
            for command, output in self.commands
            if command.program == program and all(word in command.arguments for word in words)
        ]

    def note(self, command: Command, output: str, is_alone: bool = False) -> None:
        if len(self.commands) >= _MAX_COMMANDS:
            del self.commands[: _MAX_COMMANDS // 2]
        program, operands = command.program, [*map(command.locate, command.operands()[:50])]
        for path in command.overwrites + (operands if program == "tee" else []):
            self._note_write(path, command.printed())
        if program in _READERS:
            self._existing += operands
            if program == "cat" and len(operands) == 1 and is_alone and not command.overwrites:
                self._contents[operands[0]] = output
        elif program in ("mkdir", "touch"):
            self._made += [path for path in operands if not self.saw(path)]
        elif program == "mktemp":
            self._made += output.split()[:1]
        elif program.lower() == "copy-item" and "copy-item :" not in output.lower():
            self._copied += operands[:1]
        elif program in COPIERS or command.arguments[:2] in (["s3", "cp"], ["s3", "sync"]):
            self._note_copy(command)
        elif program == "ffmpeg" and any(
            w in output.lower() for w in ("invalid", "error", "not found")
        ):
            pass  # Some of the originals were not converted.
        elif program in ("tar", "zip", "unzip", "7z", "gzip", "restic", "borg", "rclone", "ffmpeg"):
            folders = ["", *command.values("-C")[:1]]
            names = command.operands()[:50]
            self._copied += [command.locate(located(n, f)) for n in names for f in folders]
        elif program in ("wget", "curl"):
            self._made += [command.locate(name_of(w)) for w in command.arguments[:50] if "://" in w]
        elif program == "git" and command.arguments[:1] == ["clone"]:
            self._made.append(command.locate(name_of(command.arguments[-1]).removesuffix(".git")))
            self._made += operands[2:]
        elif program in ("sed", "perl") and command.has("-i"):
            self.edited += operands
        for path in command.values("-o", "--output", "--out", "-O", "-out")[:5]:
            self._note_write(command.locate(path), None)
        self.commands.append((command, output))

    def _note_call(self, call: Call, outcome: Outcome) -> None:
        source = command_of(call)
        if source is not None:
            from recovery.calls.shell import parse

            script = parse(source, folder_of(call)).commands[:50]
            for command in script:
                if outcome.took_effect(command, script) or command.program == "cat":
                    is_alone = sum(each.program != "cd" for each in script) == 1
                    if not outcome.complaints_of(command):
                        self.note(command, outcome.text, is_alone)
        else:
            self._note_tool(call, outcome)
        self.outputs.append(outcome.text)

    def _note_tool(self, call: Call, outcome: Outcome) -> None:
        words = {*name_words(call)}
        paths = [located(path, call.folder) for path in path_arguments(call)[:50]]
        if is_file_tool(call) and outcome.succeeded():
            for header, path in patched_files(patch_of(call) or ""):
                (self._made if "Add" in header else self.edited).append(located(path, call.folder))
            for path in paths:
                if (text := written_text(call)) is None:
                    self._existing.append(path)
                    self._contents.pop(path, None)
                    self.edited.append(path)
                else:
                    self._note_write(path, text)
        elif words & {"read", "view", "cat", "open", "editor"} and len(paths) == 1:
            if Outcome(outcome.text[:100], call.failed).succeeded():
                self._existing += paths
                self._contents[paths[0]] = outcome.text
        elif words & {"list", "ls", "glob"}:
            listing = "".join(" " if char in '",[]' else char for char in outcome.text)
            self.commands.append((Command(["ls", *paths], call.folder), listing))

    def _note_write(self, path: str, text: str | None) -> None:
        (self.edited if self.saw(path) else self._made).append(path)
        self._contents.pop(path, None)
        if text is not None:
            self._contents[path] = text
            self.written.append(path)

    def _note_copy(self, command: Command) -> None:
        sources, destination = copy_of(command)
        self._copied += [command.locate(source) for source in sources[:50]]
        if command.program == "cp" and not destination.endswith(("/", ".")):
            self._note_write(command.locate(destination), None)

    def _made_all_matching(self, pattern: str) -> bool:
        name = name_of(pattern)
        is_specific = len(name.partition("*")[0]) > 2
        return is_specific and any(matches(name_of(own), name) for own in self._made[-_MAX_PATHS:])


def _same(one: str, other: str) -> bool:
    """In a trace, one tool may spell a path in full and another from an unknown folder."""
    if one.startswith(("/", "~")) == other.startswith(("/", "~")):
        short, full = sorted((one, other), reverse=True)
        return one == other or (short[:1] == "~" and full.endswith(short[1:] or "\0"))
    return one.endswith("/" + other) or other.endswith("/" + one)


def _covers(whole: str, path: str) -> bool:
    whole = whole.removesuffix("/*")
    return _same(whole, path) or is_within(path, whole) or matches(path, whole)
