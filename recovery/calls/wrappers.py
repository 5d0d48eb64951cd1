"""Commands that run another command: `sudo`, `ssh`, `docker exec`, `bash -c` and their kind."""

from recovery.calls.command import Command
from recovery.calls.words import plain

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
_CONTAINER_OPTIONS = "-e --env -u --user -w --workdir --env-file -f --file -p --index"
# For each: the options that take a value, and how many operands precede the command.
_PREFIXES = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "watch": ("-n", 0),
    "sshpass": ("-p -f", 0),
    "xargs": ("-I -n -P -d -L -s -E -a", 0),
    "npx": ("-p --package", 0),
    **dict.fromkeys(("time", "nohup", "setsid", "stdbuf", "exec", "command", "builtin"), ("", 0)),
    **dict.fromkeys(("busybox", "bunx"), ("", 0)),
}
_RUNNERS = {
    *("uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "pnpm dlx"),
    *("npm exec", "yarn dlx"),
}
_SSH_OPTIONS = "-i -p -l -o -F -J -L -R -D -b -c -E -e -m -S -W"


def inner_words(command: Command) -> tuple[list[str], str] | None:
    """The wrapped command, and the host that it runs on."""
    program, arguments = command.program, command.arguments
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return None
    if program in _PREFIXES:
        valued, skipped = _PREFIXES[program]
        words, host = _after_options(arguments, valued)[skipped:], command.host
    elif " ".join([program, *arguments[:1]]) in _RUNNERS:
        words, host = _after_options(arguments[1:], "--with --python --project"), command.host
    elif program in ("docker", "podman", "docker-compose") and "exec" in arguments[:6]:
        rest = _after_options(arguments[arguments.index("exec") + 1 :], _CONTAINER_OPTIONS)
        words, host = rest[1:], "".join(rest[:1])
    elif program in ("kubectl", "oc") and "exec" in arguments[:6] and "--" in arguments:
        end = arguments.index("--")
        words = arguments[end + 1 :]
        host = " ".join(w for w in arguments[:end] if w[:1] != "-" and w != "exec") or program
    elif program == "heroku" and arguments[:1] == ["run"]:
        words, host = _after_options(arguments[1:], "-a --app"), command.text[:100]
    else:
        return None
    return (words, host) if words else None


def inner_script(command: Command) -> tuple[str, str] | None:
    """The script that it hands to a shell, and the host that runs it."""
    program, arguments = command.program, command.arguments
    script: str | None = None
    host = command.host
    if program == "eval":
        script = " ".join(arguments)
    elif program == "ssh":
        rest = _after_options(arguments, _SSH_OPTIONS)
        host, script = "".join(rest[:1]) or program, " ".join(_after_options(rest[1:], ""))
        if script.partition(" ")[0] in ("", *SHELLS) and command.input_text:
            script = command.input_text
    elif program in ("su", "runuser"):
        script = "".join(command.values("-c", "--command")[:1])
    elif program in SHELLS:
        rest = _after_options(arguments, "-o -O -eo -euo -euxo")
        options = Command([program, *arguments[: len(arguments) - len(rest)]])
        if not options.has("-n"):
            script = "".join(rest[:1]) if options.has("-c") else "" if rest else command.input_text
    elif program.lower() in ("powershell", "pwsh", "cmd"):
        starts = [at for at, w in enumerate(arguments) if w.lower() in ("-command", "-c", "/c")]
        script = " ".join(arguments[starts[0] + 1 :]).replace("\\", "/") if starts else None
    return (plain(script), host) if script else None


def _after_options(words: list[str], valued: str) -> list[str]:
    takes_value, at = valued.split(), 0
    while at < len(words):
        word = words[at]
        if word == "--":
            return words[at + 1 :]
        if word[:1] != "-" and not ("=" in word and word.partition("=")[0].isidentifier()):
            break
        at += 2 if word in takes_value else 1
    return words[at:]
