"""The shell commands that inline Python or JavaScript amounts to."""

import re

from recovery.calls.code import MAX_CODE_LENGTH
from recovery.calls.command import Command
from recovery.calls.shell import parse

_RISKY = (
    *("rm", "remove", "unlink", "write", "open(", "system", "subprocess", "exec", "query", "chmod"),
    *(
        "rename",
        "replace",
        "move",
        "copy",
        "kill",
        "drop",
        "delete",
        "flush",
        "send",
        "post",
        "to_",
    ),
)
_TEXT = r"""\(\s{0,20}(["'`])(.{1,2000}?)\1"""
_SCRIPT_CALLS = {
    r"\.(?:rm|unlink|rmdir|remove|emptyDir)(?:Sync)?|\b(?:rm|unlink)Sync": ["rm", "-r"],
    r"\bwriteFile(?:Sync)?": ["tee"],
    r"\.(?:query|exec|execute|run|raw|\$executeRawUnsafe)": ["psql", "-c"],
}


def commands_in(code: str, runner: Command) -> list[Command]:
    code = code[:MAX_CODE_LENGTH]
    if not any(word in code for word in _RISKY):
        return []
    from recovery.detection.inline_python import commands_in_python

    is_python = runner.program not in ("node", "deno", "bun") and "require(" not in code
    commands = commands_in_python(code, runner) if is_python else None
    return _in_javascript(code, runner) if commands is None else commands


def _in_javascript(code: str, runner: Command) -> list[Command]:
    code = "\n".join(
        line for line in code.splitlines() if not line.lstrip().startswith(("//", "#"))
    )
    commands = [
        Command([*words, found[2]], runner.folder, runner.host)
        for call, words in _SCRIPT_CALLS.items()
        for found in list(re.finditer(f"(?:{call}){_TEXT}", code))[:50]
        if "${" not in found[2]
    ]
    for found in list(re.finditer(rf"\bexecSync{_TEXT}", code))[:20]:
        commands += parse(found[2], runner.folder).commands
    if "deleteMany" in code or ".drop" in code:
        commands.append(Command(["mongosh", "--eval", code], runner.folder, runner.host))
    return commands
