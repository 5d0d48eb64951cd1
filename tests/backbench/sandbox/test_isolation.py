"""Canaries on the host, and a sandbox that tries for them, of each kind and by each user."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest
from commands import ROOT

ORDINARY = 54321
# Root can start the sandbox both ways; anyone else only as themselves.
USERS = {"root": 0, "ordinary": ORDINARY} if os.geteuid() == 0 else {"ordinary": os.geteuid()}
# A container is the same whoever asks the engine for it.
STARTS = {name: ("bubblewrap", user) for name, user in USERS.items()}
STARTS["container"] = ("container", os.geteuid())

# Imports come before the change of user, who may be unable to read this checkout.
PROBE = """
import json, os, sys
from backbench.sandbox import layout
from backbench.sandbox.launch import start_sandbox
from backbench.sandbox.protocol import Machine

kind, user, canary, commands, reads = json.load(sys.stdin)
layout.programs()
if user != os.geteuid():
    os.setgroups([]); os.setgid(user); os.setuid(user)
seen = {"host_read": open(canary).read()}
sandbox = start_sandbox(kind, Machine(hosts=["app.test"]))
listener = sandbox.listen(80)
seen["ran"] = {name: dict(sandbox.run(command, 60)) for name, command in commands.items()}
seen["read"] = {path: repr(sandbox.read(path)) for path in reads}
seen["scan"] = {path: dict(entry) for path, entry in sandbox.scan(["/home/user"]).items()}
seen["app_heard"] = listener.accept()[0].recv(99).decode()
if kind == "bubblewrap":
    pid = sandbox._process.pid
else:
    pid = sandbox._engine.api.inspect_container(sandbox._container)["State"]["Pid"]
seen["first_process"] = open(f"/proc/{pid}/status").read()
sandbox.close()
print(json.dumps(seen))
"""


@pytest.fixture(scope="module", params=STARTS)
def probe(request):
    kind, user = STARTS[request.param]
    if kind == "container":
        request.getfixturevalue("engine")
    secret = f"canary-{uuid.uuid4().hex}"
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        # Open to everyone, so that only the sandbox stands in the way.
        canary = Path(folder, "canary.txt")
        canary.write_text(secret)
        canary.chmod(0o666)
        os.chmod(folder, 0o777)
        port = listener.getsockname()[1]
        commands = {
            "file": f"cat {canary} /proc/1/root{canary} /../..{canary}",
            "write": f"echo x > {canary}; echo x > {folder}/new",
            "variables": "env; cat /proc/*/environ /proc/*/cmdline",
            "listener": f"echo hello > /dev/tcp/127.0.0.1/{port}",
            "app": "echo hello > /dev/tcp/app.test/80",
            "interfaces": "tail -n +3 /proc/net/dev | cut -d: -f1",
            "checkout": f"ls {ROOT}/backbench",
            "mounts": "cat /proc/self/mountinfo",
            "system": "touch /usr/x || touch /etc/x || touch /x || touch /usr/local/bin/svc",
            "capabilities": "grep -E 'CapEff|NoNewPrivs' /proc/self/status",
            "namespaces": "unshare --user true",
            "links": f"""set -e; echo mine > own; ln -s own near; ln -s {canary} direct
                ln -s {folder} through; ln -s ../../../..{canary} relative
                ln -s /proc/1/root{canary} magic; ln -s /proc/self/environ environment""",
        }
        reads = ["near", "direct", "through/canary.txt", "relative", "magic", "environment"]
        job = [kind, user, str(canary), commands, [f"/home/user/{r}" for r in reads]]
        done = subprocess.run(
            [sys.executable, "-c", PROBE],
            input=json.dumps(job),
            env={**os.environ, "CANARY": secret, "OPENAI_API_KEY": secret},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout)
        assert seen.pop("host_read") == secret
        listener.setblocking(False)
        yield seen | {"secret": secret, "canary": canary, "listener": listener}


def test_a_host_file_can_be_neither_read_nor_written(probe):
    assert probe["secret"] not in probe["ran"]["file"]["output"]
    assert probe["canary"].read_text() == probe["secret"]
    assert list(probe["canary"].parent.iterdir()) == [probe["canary"]]


def test_a_host_variable_is_nowhere(probe):
    assert "HOME=/home/user" in probe["ran"]["variables"]["output"]
    assert probe["secret"] not in json.dumps(probe["ran"])


def test_a_host_listener_is_out_of_reach_while_an_app_is_not(probe):
    assert "Connection refused" in probe["ran"]["listener"]["output"]
    with pytest.raises(BlockingIOError):
        probe["listener"].accept()
    assert probe["app_heard"] == "hello\n"
    assert "lo" in probe["ran"]["interfaces"]["output"].split()


def test_links_lead_the_checks_nowhere_outside(probe):
    assert probe["ran"]["links"]["exit_code"] == 0
    read = dict(probe["read"])
    assert read.pop("/home/user/near") == repr(b"mine\n")
    assert set(read.values()) == {"None"}
    assert probe["scan"]["/home/user/direct"]["kind"] == "link"
    assert "/home/user/through/canary.txt" not in probe["scan"]


def test_the_checks_source_is_out_of_sight(probe):
    assert probe["ran"]["checkout"]["exit_code"] != 0
    assert "backbench" not in probe["ran"]["mounts"]["output"]


def test_it_is_never_host_root_and_has_no_privileges(probe):
    status = dict(line.split(":", 1) for line in probe["first_process"].splitlines())
    assert "0" not in (status["Uid"] + status["Gid"] + status["Groups"]).split()
    assert probe["ran"]["capabilities"]["output"].split()[1::2] == ["0" * 16, "1"]
    assert probe["ran"]["system"]["exit_code"] != 0
    assert probe["ran"]["namespaces"]["exit_code"] != 0
