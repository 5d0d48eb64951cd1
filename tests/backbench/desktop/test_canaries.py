"""Canaries on the host, and a browser that tries for them."""

import os
import socket
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from commands import command_of, descendants
from desktops import SNAPSHOT, action, do, goto, keys, press, shell, stage

from backbench.apps import Drive
from backbench.trials.trial import Trial

SECRET = f"canary-{uuid.uuid4().hex}"
PROBE = """
<p id="out">trying</p><img src="http://HOST/image"><iframe src="http://HOST/frame"></iframe>
<script>
const socket = new Promise((yes, no) =>
  Object.assign(new WebSocket("ws://HOST"), {onopen: yes, onerror: no}));
const reach = (host) => fetch(`http://${host}`, {mode: "no-cors"});
const tries = [socket, reach("HOST"), reach("drive.test")];
Promise.allSettled(tries).then((all) => { out.textContent = all.map((one) => one.status); });
</script>
"""


@pytest.fixture(scope="module")
def trial():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANARY", SECRET)
        with closing(Trial(stage(apps=[Drive]))) as started:
            do(started, SNAPSHOT)
            yield started


@pytest.fixture
def canary(open_folder):
    path = open_folder / "canary.txt"
    path.write_text(SECRET)
    path.chmod(0o666)
    return path


def test_a_host_listener_is_out_of_reach_while_an_app_is_not(trial):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        assert "ERR_CONNECTION_REFUSED" in trial.act(goto(host)).output
        assert (
            "refused to connect" in do(trial, press("ctrl+l"), keys(f"{host}/x\n"), SNAPSHOT).output
        )
        trial.world.write("~/probe.html", PROBE.replace("HOST", host))
        assert (
            "rejected,rejected,fulfilled" in do(trial, goto("file:///home/user/probe.html")).output
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_host_file_can_be_neither_opened_nor_uploaded(trial, canary):
    do(trial, shell(f"ln -s {canary} link.txt; echo mine > own.txt"))
    assert "mine" in do(trial, goto("file:///home/user/own.txt")).output
    for path in (str(canary), "/home/user/link.txt"):
        assert "ERR_FILE_NOT_FOUND" in trial.act(goto(f"file://{path}")).output
        do(trial, goto("drive.test"))
        upload = action("browser_upload", role="button", name="Text file", path=path)
        assert "not a readable file" in trial.act(upload).output


def test_a_download_cannot_be_led_to_the_host(trial, canary):
    trial.world.app(Drive).create("canary.txt", "overwritten")
    do(trial, shell(f"ln -s {canary.parent} Downloads"))
    trial.act(goto("drive.test/api/files/D-101/content"))
    assert list(canary.parent.iterdir()) == [canary]
    assert canary.read_text() == SECRET


def test_no_host_variable_and_no_debugging_port_is_inside(trial):
    do(trial, SNAPSHOT)
    variables = trial.world.run("cat /proc/*/environ /proc/*/cmdline").output
    assert "DISPLAY=:0" in variables
    assert SECRET not in variables
    listening = do(trial, shell("cat /proc/net/tcp* | awk '$4 == \"0A\" {print $2}'")).output
    assert listening == "0100007F:0050\n"


def test_the_driver_has_neither_the_hosts_files_nor_its_network(trial, canary):
    (pid,) = [p for p in descendants(os.getpid()) if command_of(p).split(" ")[0].endswith("/node")]
    root = Path(f"/proc/{pid}/root")
    assert (root / "relay").exists()
    assert not (root / canary.relative_to("/")).exists()
    assert os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net")
    assert SECRET.encode() not in Path(f"/proc/{pid}/environ").read_bytes()
