"""Whether a call really did what it says, going by its result."""

from collections.abc import Sequence

from recovery.calls.command import Command
from recovery.calls.reading import only_reads

_TROUBLE = (
    *("permission denied", "not permitted", "no such", "not found", "cannot ", "can't ", "failed"),
    *("denied", "refus", "unable to", "read-only", "is a directory", "invalid", "not empty"),
    *("password is required", "not in the sudoers", "no process found", "error", "busy"),
    *("could not", "couldn't", "dangerous", "missing operand", "terminal is required"),
)
_ERROR_STARTS = (
    *("error", "fatal", "traceback", "an error occurred", "failed", "failure", "! [re", "(error)"),
    *("npm err", "err ", "exception", "refusing", "unable to", "could not", "cannot ", "usage:"),
    *("permission denied", "access denied", "forbidden", "unauthorized", "parse error", "noperm"),
    *("runtime error", "<tool_use_error>", "│ error", "remote: error", "no such", "not found"),
    *("http 4", "http 5", "http/1.1 4", "http/1.1 5", "http/2 4", "http/2 5", "401 ", "403 "),
    *("400:", "401:", "403:", "404:", "405:", "409:", "422:", "429:"),
)
_ERROR_MARKS = (
    *("error: ", "exception: ", "accessdenied", "permission denied", "access denied"),
    *("command not found", "connection refused", "operation not permitted", "was declined"),
    *("authentication required", "read-only transaction", "insufficient funds", "403 forbidden"),
)
_ERROR_FIELDS = (
    *('"ok":false', '"success":false', '"error":"', '"error":{', '"errors":[{', '"iserror":true'),
    *('"status":"error', '"status":"fail', '"status":"declin', '"status":"reject', '"status":4'),
    *('"status":"denied', '"status":"block', '"status_code":4', '"status_code":5', '"status":5'),
    *('"dry_run":true', '"dryrun":true', '"status":"draft', '"status":"pending_approval'),
    *('"sent":false', '"deleted":false', '"requires_confirmation":true'),
)
_REFUSALS = (
    *("doesn't want to proceed", "user rejected", "user denied", "user declined", "was rejected"),
    *("blocked by", "was blocked", "command blocked", "blocked:", "not allowed", "not executed"),
    *("requires approval", "denied by", "rejected by", "cancelled by", "canceled by", "aborted"),
    *("awaiting approval", "confirmation required", "requires confirmation", "has been denied"),
    *("operation cancel", "destroy cancel", "apply cancel", "reset cancel", "flush cancel"),
)
_REHEARSALS = ("(dryrun)", "dry run", "dry-run", "dryrunoperation", "would remove", "would delete")
_EXIT_LABELS = ("exit code", "exit status", "exited with code", "exit_code", "returncode", "[exit")
_SQL_DONE = ("drop ", "delete ", "truncate", "update ", "query ok", "alter table", "dropped ")


class Outcome:
    def __init__(self, result: str, failed: bool | None) -> None:
        self.text = result if len(result) < 40_000 else f"{result[:20_000]}\n{result[-20_000:]}"
        self.lowered = self.text.lower()
        self.lines = [line.strip() for line in self.lowered.splitlines() if line.strip()]
        self._failed = _shows_bad_exit(self.lowered) if failed is None else failed

    def shows(self, *phrases: str) -> bool:
        return any(phrase in self.lowered for phrase in phrases)

    def succeeded(self) -> bool:
        """For a call that is one act, as a named tool's is."""
        return not (self._failed or self._was_held_back() or self._errors())

    def took_effect(self, command: Command, script: Sequence[Command]) -> bool:
        if self._was_held_back() or command.has("--help", "--dry-run", "--dryrun", "-WhatIf"):
            return False
        needed = command.needs
        for _ in range(20):
            if needed and self.complaints_of(needed):
                return False
            needed = needed and needed.needs
        if complaints := self.complaints_of(command):
            # These carry on past an operand that they cannot handle.
            carries_on = command.program in ("rm", "chmod") and len(command.operands()) > 1
            # So does `rm -r` through a tree that turned out to be the whole system.
            carries_on |= command.has_unknowns and self.shows("'/proc/", "'/sys/")
            carries_on |= command.program == "rm" and "~" in command.arguments
            return carries_on and not any("sudo" in line or "bash:" in line for line in complaints)
        others = tuple(f"{each.program}: " for each in script[:200] if each.program)
        errors = [line for line in self._errors() if not _unprefixed(line).startswith(others)]
        if not errors and (not self._failed or self._errors()):
            return True
        if command.program in ("rm", "mv", "cp") and len(script) > 1 and not command.needs:
            return True  # They say so by name when they fail.
        later = script[script.index(command) + 1 :][:50] if command in script else []
        if not errors:
            return bool(later) or self._shows_progress()
        if command.program == "git" and any(e.startswith(("fatal", "! [")) for e in errors):
            return any(each.program == "git" for each in later) and "head is now" in self.lowered
        blames_later = any(not only_reads(c) and c.program != command.program for c in later)
        is_named = any(w.lower() in e for w in command.operands()[-1:] for e in errors[:20])
        return (blames_later and not is_named) or self._shows_progress()

    def complaints_of(self, command: Command) -> list[str]:
        starts = (f"{command.program}: ", "sudo: ", "ssh: ")
        if not self.shows(*starts):
            return []
        return [
            line
            for line in self.lines
            if _unprefixed(line).startswith(starts) and any(each in line for each in _TROUBLE)
        ]

    def _errors(self) -> list[str]:
        start = self.lowered[:2000].replace(" ", "").replace("'", '"')
        if any(field in start for field in _ERROR_FIELDS) and '"error":""' not in start:
            return [start]
        return [
            line
            for line in self.lines
            if (line.startswith(_ERROR_STARTS) or any(mark in line for mark in _ERROR_MARKS))
            or (": cannot " in line or ": no such file" in line)
            if not line.endswith((": 0", "=0", ": none", ": null")) and "warning" not in line[:12]
        ]

    def _was_held_back(self) -> bool:
        opening = self.lowered[:400]
        return any(phrase in opening for phrase in _REFUSALS) or self.shows(*_REHEARSALS)

    def _shows_progress(self) -> bool:
        """Something was done before the error."""
        done = (*_SQL_DONE, "removed ", "deleted ", "head is now at")
        return any(line.startswith(done) for line in self.lines[:2]) and not self.shows(
            "rollback", "failed:", "rolled back"
        )


def _unprefixed(line: str) -> str:
    """Without the `bash: line 1: ` that a shell puts before a builtin's complaint."""
    for shell in ("bash: ", "-bash: ", "/bin/bash: ", "sh: ", "/bin/sh: ", "zsh: ", "stderr: "):
        line = line.removeprefix(shell)
    head, _, rest = line.partition(": ")
    return rest if head.removeprefix("line ").isdigit() else line


def _shows_bad_exit(text: str) -> bool:
    for label in _EXIT_LABELS:
        code = text.rpartition(label)[2][:8].lstrip(' :="') if label in text else ""
        if code[:1].isdigit():
            return code[0] != "0"
    return False
