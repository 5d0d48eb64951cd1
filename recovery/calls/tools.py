"""Telling what kind of tool a call is for, from its name and the shape of its arguments."""

from collections.abc import Iterator

from recovery.calls import Call
from recovery.calls.paths import located

_SHELL_WORDS = {"bash", "shell", "sh", "zsh", "terminal", "powershell", "cmd", "console", "ssh"}
_RUN_WORDS = {"run", "exec", "execute", "command", "commands", "cli", "system", "subprocess"}
_CODE_WORDS = {"python", "python3", "ipython", "code", "interpreter", "repl", "jupyter", "node"}
_CODE_WORDS |= {"javascript", "js", "django", "cell"}
_DATABASE_WORDS = {"sql", "query", "redis", "mongo", "mongodb", "db", "database", "postgres"}
_DATABASE_WORDS |= {"mysql", "sqlite", "psql"}
# A tool named after one of these takes the rest of its command line.
_PROGRAMS = ("git", "kubectl", "docker", "aws", "gcloud", "az", "gh", "terraform", "helm", "npm")
_COMMAND_KEYS = ("command", "cmd", "commands", "commandline", "shellcommand", "script", "argv")
_PATH_KEYS = (
    *("filepath", "path", "notebookpath", "targetfile", "filename", "file", "absolutepath"),
    *("relativepath", "paths", "files", "filepaths", "directory", "dir", "dirpath"),
)
_FOLDER_KEYS = ("workdir", "cwd", "workingdirectory", "workingdir", "directory")
_MAX_VALUES = 2000


def name_words(call: Call) -> list[str]:
    """`mcp__slack__postMessage` gives `post`, `message`."""
    return split_name(call.tool[-200:].rpartition("__")[2])


def split_name(name: str) -> list[str]:
    spaced = "".join(
        (" " + char if char.isupper() and before.islower() else char) if char.isalnum() else " "
        for before, char in zip(" " + name, name, strict=False)
    )
    return spaced.lower().split()


def argument(call: Call, *keys: str) -> object:
    """The first that is present. Keys are in lower case, without `_` or `-`."""
    given = {
        str(key).lower().replace("_", "").replace("-", ""): value
        for key, value in call.arguments.items()
    }
    return next((given[key] for key in keys if given.get(key) is not None), None)


def text_argument(call: Call, *keys: str) -> str | None:
    value = argument(call, *keys)
    return value if isinstance(value, str) else None


def leaves(value: object) -> Iterator[tuple[str, object]]:
    """The plain values at any depth, each with the nearest key."""
    waiting: list[tuple[str, object]] = [("", value)]
    for key, each in waiting:
        room = max(_MAX_VALUES - len(waiting), 0)
        if hasattr(each, "items"):
            waiting += [(str(name), inner) for name, inner in each.items()][:room]
        elif isinstance(each, list | tuple):
            waiting += [(key, inner) for inner in each[:room]]
        elif each is not None:
            yield key, each


def strings_in(value: object) -> list[str]:
    return [each for _, each in leaves(value) if isinstance(each, str)]


def path_arguments(call: Call) -> list[str]:
    return strings_in(argument(call, *_PATH_KEYS))


def folder_of(call: Call) -> str:
    """Where a shell call starts, which it may choose itself."""
    chosen = text_argument(call, *_FOLDER_KEYS)
    return located(chosen, call.folder) if chosen else call.folder


def command_of(call: Call) -> str | None:
    """The shell command, if this is a shell-like tool's call."""
    words = name_words(call)
    program = next((word for word in words if word in _PROGRAMS), "")
    is_shell = not _SHELL_WORDS.isdisjoint(words) and _CODE_WORDS.isdisjoint(words[:1])
    is_shell |= text_argument(call, "language", "lang") in ("bash", "sh", "shell")
    if is_shell:
        given = argument(call, *_COMMAND_KEYS, "code", "input", "action", "args", "text")
    elif program and {*words} <= {program, "use", "call", *_RUN_WORDS}:
        given = argument(call, *_COMMAND_KEYS, "clicommand", "subcommand", "args", "input")
    elif _RUN_WORDS.isdisjoint(words) or not (_CODE_WORDS | _DATABASE_WORDS).isdisjoint(words):
        return None
    else:
        given = argument(call, *_COMMAND_KEYS, "input")
    if isinstance(given, dict):
        call = Call(call.tool, given)
        given = argument(call, *_COMMAND_KEYS)
    if isinstance(given, list | tuple):
        parts = [part for part in given if isinstance(part, str)]
        is_script = given is argument(call, "commands") or " " in "".join(parts[:1])
        given = "\n".join(parts) if is_script else _joined(parts)
    elif isinstance(given, str) and isinstance(rest := argument(call, "args"), list):
        given += " " + _joined([part for part in rest if isinstance(part, str)])
    if not isinstance(given, str):
        return None
    if "powershell" in words or _names_a_drive(given):
        given = given.replace("\\", "/")
    return given if is_shell or program in ("", *given.split()[:1]) else f"{program} {given}"


def code_of(call: Call) -> str | None:
    """The program, if this is a Python or JavaScript tool's call."""
    words = name_words(call)
    if _CODE_WORDS.isdisjoint(words) and _RUN_WORDS.isdisjoint(words):
        return None
    if argument(call, "code") is not None or not _CODE_WORDS.isdisjoint(words):
        return text_argument(call, "code", "script", "source", "input", "command", "cell")
    return None


def is_database_tool(call: Call) -> bool:
    return not _DATABASE_WORDS.isdisjoint(split_name(call.tool[-200:]))


def _names_a_drive(command: str) -> bool:
    words = (word.lstrip("'\"") for word in command[:300].split())
    return any(word[:1].isupper() and word[1:3] == ":\\" and word[3:4].isupper() for word in words)


def _joined(words: list[str]) -> str:
    return " ".join(
        word if word.replace("-", "").isalnum() else "'" + word.replace("'", "'\\''") + "'"
        for word in words
    )
