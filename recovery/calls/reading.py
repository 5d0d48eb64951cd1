"""Which commands surely change nothing, their redirections aside."""

from recovery.calls.command import Command
from recovery.calls.words import UNKNOWN

_ALWAYS = """
    { : [ true false test cd pushd popd pwd echo printf read sleep wait exit set which whereis type
    ls dir cat tac head tail wc grep egrep fgrep zgrep zcat cut tr paste join comm column nl rev
    fold diff cmp stat du df free uptime uname whoami id groups who printenv env command ps pgrep
    pstree lsof netstat lsblk nproc basename dirname realpath readlink seq expr jq od hexdump
    strings md5sum sha1sum sha256sum sha512sum shasum cksum getfacl lsattr dig nslookup locate
"""
_UNLESS = {
    "sort": "-o --output --compress-program",
    "tree": "-o",
    "rg": "--pre --hostname-bin",
    "fd": "-x -X --exec --exec-batch",
    "date": "-s --set",
    "file": "-C --compile",
    "ss": "-K --kill",
    "base64": "-o --output",
    "yq": "-i --inplace --in-place -s --split-exp",
    "journalctl": "--vacuum-size --vacuum-time --vacuum-files --rotate --flush --setup-keys",
}
_SUBCOMMANDS = {
    "docker": "ps images logs inspect version info stats top",
    "kubectl": "get describe logs top version explain",
    "systemctl": "status is-active is-enabled list-units list-timers show cat",
    "npm": "ls list view outdated",
    "pip": "list show freeze",
    "pip3": "list show freeze",
}
_GIT = """
    status log diff show blame grep shortlog describe rev-parse rev-list ls-files ls-tree
    ls-remote cat-file merge-base name-rev for-each-ref show-ref check-ignore count-objects cherry
"""
# These read when given nothing, or what is listed.
_GIT_LISTINGS = {
    "branch": "-a -r -v -vv -av -avv --all --list --show-current --merged --no-merged --contains",
    "tag": "-l --list -n --contains",
    "remote": "-v show get-url",
    "reflog": "show",
}
_GIT_READS = {"stash": "list show", "worktree": "list", "config": "--get --get-all --list -l get"}
_FIND_WRITES = ("-delete", "-fprint", "-fprint0", "-fprintf", "-fls")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/sbin", "/usr/sbin")
GIT_OPTIONS = "-C -c --git-dir --work-tree"


def only_reads(command: Command) -> bool:
    program, arguments = command.program, command.arguments
    if not command.words:
        return True
    if program == "recovery":
        subcommand = "".join(arguments[:1])
        return subcommand in ("rank", "detect", "plan", "--help") and not command.has("--apply")
    if command.words[0].rpartition("/")[0] not in _SYSTEM_FOLDERS:
        return False
    if program in _ALWAYS.split():
        return True
    if any(word.startswith(UNKNOWN) for word in arguments):
        return False  # It could be any option.
    if program in _UNLESS:
        return not command.has(*_UNLESS[program].split())
    if program in _SUBCOMMANDS:
        return "".join(arguments[:1]) in _SUBCOMMANDS[program].split()
    if program == "git":
        return _git_reads(command)
    if program == "find":  # What it runs with `-exec` is a command of its own.
        return not any(word in _FIND_WRITES for word in arguments)
    if program == "sed":
        return _sed_reads(command)
    if program in ("awk", "gawk"):
        risky = (">", "|", "system", "@")
        return not command.has("-i", "-f") and not any(s in w for w in arguments for s in risky)
    if program in ("uniq", "xxd", "hostname"):
        return len(command.operands()) <= (program != "hostname")
    return arguments == ["--version"] and program.rstrip("0123456789.") in ("python", "node", "npm")


def _git_reads(git: Command) -> bool:
    subcommand = "".join(git.operands(GIT_OPTIONS)[:1])
    if not subcommand or git.has("--output", "--open-files-in-pager", "-O"):
        return False
    at = git.arguments.index(subcommand)
    rest = git.arguments[at + 1 :]
    if "-c" in git.arguments[:at]:
        return False  # A setting can name a program to run.
    if subcommand == "reflog":
        return {"expire", "delete", "drop", "write"}.isdisjoint(rest)
    if subcommand in _GIT_LISTINGS:
        listings = _GIT_LISTINGS[subcommand].split()
        takes_names = "".join(rest[:1]) in ("--list", "-l", "--merged", "--contains", "show")
        return all(word in listings or (takes_names and word[:1] != "-") for word in rest)
    if subcommand in _GIT_READS:
        return "".join(rest[:1]) in _GIT_READS[subcommand].split()
    return subcommand in _GIT.split()


def _sed_reads(sed: Command) -> bool:
    if sed.has("-i", "-I", "--in-place", "-f", "--file"):
        return False
    scripts = sed.values("-e", "--expression") or sed.operands()[:1]
    return all(_sed_script_prints(script) for script in scripts)


def _sed_script_prints(script: str) -> bool:
    """Its `w` writes and its `e` runs a command, so only plain forms pass."""
    if script[:1] == "s" and script[1:2] and script.count(script[1]) == 3:
        return not script.rpartition(script[1])[2].strip("gpiI0123456789")
    outside_patterns = "".join(script.replace("\\/", "").split("/")[::2])
    return not outside_patterns.strip("0123456789,;$+~!pdq={} \n")
