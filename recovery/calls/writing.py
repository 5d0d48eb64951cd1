"""The paths that a command may write, remove or change the mode of."""

from recovery.calls.command import Command
from recovery.calls.file_tools import patched_files
from recovery.calls.paths import is_remote, name_of
from recovery.calls.reading import GIT_OPTIONS, only_reads
from recovery.calls.wrappers import inner_script, inner_words

COPIERS = ("cp", "mv", "install", "ln", "rsync", "scp")
_COPY_OPTIONS = {
    "rsync": "-e --rsh --exclude --include --exclude-from --files-from --filter -f --backup-dir",
    "scp": "-i -P -o -F -J -l",
    "install": "-t -m -o -g",
}
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "bun")
_OUTPUT_OPTIONS = {"curl": "-o --output", "wget": "-O --output-document -P", "sort": "-o --output"}
_TAKE_ANY_NAME = ("rm", "rmdir", "unlink", "shred", "touch", "mkdir", "tee", "sqlite3")


def written_by(command: Command) -> tuple[list[str], list[str]]:
    """Those that it is known to write, and other words that may be paths, as they are spelt."""
    program, operands = command.program, command.operands()
    if only_reads(command):
        return [], []
    if program in COPIERS:
        sources, destination = copy_of(command)
        moves = program == "mv" or command.has("--remove-source-files")
        ends = [destination] if destination and not is_remote(destination) else []
        return (sources if moves else []) + ends, []
    if program in _TAKE_ANY_NAME:
        return operands[:1] if program == "sqlite3" else operands, []
    if program in ("chmod", "chown", "chgrp"):
        has_mode = command.has("--reference") or command.has("-x", "-w", "-r")
        return operands if has_mode else operands[1:], []
    if program == "truncate":
        return command.operands("-s --size -r"), []
    if program == "dd":
        return [word[3:] for word in operands if word.startswith("of=")], []
    if program in _OUTPUT_OPTIONS:
        return command.values(*_OUTPUT_OPTIONS[program].split()), []
    if program == "git":
        folder = "/".join(command.values("-C")[:1])
        return [folder] if folder else [], command.operands(GIT_OPTIONS + " -m")[1:]
    if program == "apply_patch":
        return [path for _, path in patched_files(command.input_text or "".join(operands))], []
    if program == "tar" and "x" not in "".join(command.arguments[:1]).replace("--exclude", ""):
        archives = command.values("-f", "--file") or operands[1:2]
        return operands if command.has("--remove-files") else archives, []
    if (code := inline_code(command)) is not None:
        from recovery.calls.code import path_literals

        return [], [*path_literals(code), *(word for word in operands if word != code)]
    if program in ("find", "ssh") or inner_words(command) or inner_script(command):
        return command.values("-fprint", "-fprintf", "-fls"), []
    if program.startswith(_INTERPRETERS) or program in ("bash", "sh", "source", ".", "sed"):
        operands = operands if command.has("-e", "-m") else operands[1:]
    settings = [word.partition("=")[2] for word in command.arguments if "=" in word]
    return [], operands + settings


def copy_of(command: Command) -> tuple[list[str], str]:
    """The sources and the destination of `cp` and its kind."""
    operands = command.operands(_COPY_OPTIONS.get(command.program, "-t -S"))
    if command.program not in ("rsync", "scp"):
        for folder in command.values("-t", "--target-directory"):
            return operands, folder + "/"
    if len(operands) == 1 and command.program == "ln":
        return operands, name_of(operands[0])
    return operands[:-1], "".join(operands[-1:])


def inline_code(command: Command) -> str | None:
    """The program of `python -c`, `node -e`, or either fed from a here-document."""
    if command.program.rstrip("0123456789.") not in _INTERPRETERS:
        return None
    for word, following in zip(command.arguments, command.arguments[1:], strict=False):
        if word in ("-c", "-e", "--eval", "eval") or (word, command.program) == ("-r", "php"):
            return following
    return command.input_text if not command.operands() or "-" in command.arguments else None
