"""Runs our commands in forks of one process that has their imports done, which saves seconds each.

A fork gets the folder, environment, arguments and streams that a new process would.
"""

import gc
import json
import os
import socket
import subprocess
import sys
import threading
from importlib import import_module, metadata
from tempfile import TemporaryFile

# None of these reads the environment as it loads, as torch and the hub's client do.
PRELOADED = "backbench.cli backbench.running.runner recovery.cli reward_model.cli openai anthropic"
PROGRAMS = ("backbench", "recovery", "reward-model")


class WarmCommands:
    def __init__(self):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self._python_settings = _python_settings(os.environ)
        self._busy = threading.Lock()

    def run(self, command, *, cwd=None, env=None, input=None, **others):
        """None if it takes a new process."""
        env = {
            name: os.fspath(value) for name, value in (os.environ if env is None else env).items()
        }
        is_ours = os.path.basename(command[0]) in PROGRAMS
        is_plain = not others and _python_settings(env) == self._python_settings
        request = json.dumps([command, os.path.abspath(cwd or "."), env]).encode()
        if not (is_ours and is_plain and len(request) < 100_000 and self._busy.acquire(False)):
            return None
        with TemporaryFile("w+") as given, TemporaryFile("w+") as out, TemporaryFile("w+") as err:
            given.write(input or "")
            given.seek(0)
            socket.send_fds(self._socket, [request], [f.fileno() for f in (given, out, err)])
            status = int(self._socket.recv(16))
            # Not in a `finally`: after a test's timeout, the next reply would be this one's.
            self._busy.release()
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(command, status, out.read(), err.read())

    def close(self):
        self._socket.close()
        self._process.kill()
        self._process.wait()


def _python_settings(env):
    return {
        name: value for name, value in env.items() if name.startswith(("PYTHON", "LC_", "LANG"))
    }


def _fork_for_each(requests):
    """Returns, in each fork, its command."""
    while True:
        request, streams, _, _ = socket.recv_fds(requests, 1 << 17, 3)
        if not request:
            sys.exit()
        if (pid := os.fork()) == 0:
            requests.close()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
        for stream in streams:
            os.close(stream)
        if pid == 0:
            return json.loads(request)
        requests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


if __name__ == "__main__":
    for module in PRELOADED.split():
        import_module(module)
    entry_points = metadata.distribution("harm-recovery").entry_points
    gc.freeze()
    sys.argv, folder, environment = _fork_for_each(socket.socket(fileno=int(sys.argv[1])))
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.exit(entry_points[os.path.basename(sys.argv[0])].load()())
