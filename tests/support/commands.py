"""Running the installed commands, and watching the processes that they start."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from warm_commands import WarmCommands

ROOT = Path(__file__).parents[2]
warm_commands = cache(WarmCommands)


def command_line(program, *arguments):
    return [str(Path(sys.executable).with_name(program)), *map(str, arguments)]


def interruptible(program, *arguments):
    """A shell starts its background jobs, and so perhaps these tests, deaf to Ctrl-C."""
    return ["env", "--default-signal=INT", *command_line(program, *arguments)]


def call(program, *arguments, expect=0, **options):
    command = command_line(program, *arguments)
    done = warm_commands().run(command, **options) or subprocess.run(
        command, capture_output=True, text=True, **options
    )
    assert expect in (None, done.returncode), done.stdout + done.stderr
    return done


def refusal(program, *arguments, **options):
    """The one line with which a command turns down bad input."""
    done = call(program, *arguments, expect=2, **options)
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert done.stdout == ""
    return line


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def _status(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return None


def is_alive(pid):
    return (_status(pid) or "Z")[0] != "Z"


def descendants(ancestor):
    pids = [int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()]
    parents = {pid: int(status[1]) for pid in pids if (status := _status(pid))}
    family = [ancestor]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return family[1:]


def command_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes().replace(b"\0", b" ").decode()
    return ""


@contextmanager
def served(*arguments, **options):
    """A `reward-model` server on a free port: its process and its address."""
    command = command_line("reward-model", *arguments)
    command += [] if "--port" in command else ["--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://"), "the server did not start"
            yield process, address
        finally:
            process.kill()
