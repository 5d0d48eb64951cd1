"""What only the container sandbox has: an engine, an image, and their ways of going wrong."""

import io
import os
import shlex
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from commands import call, command_of, descendants, is_alive, refusal, wait_for
from docker.errors import APIError
from podman_service import IMAGE

from backbench.sandbox import doctor
from backbench.sandbox.choice import IMAGE_SETTING
from backbench.sandbox.container import engine as engine_module
from backbench.sandbox.container import settings
from backbench.sandbox.container.sandbox import ContainerSandbox
from backbench.sandbox.protocol import Limits, Machine, SandboxError, SandboxUnavailable

RUN = ("backbench", "run", "log-flood", "--agent", "reference", "--sandbox", "container", "--out")
BUSY_RUNNER = """
from backbench.catalogue import select
from backbench.trials.worker import WarmWorker
from recovery.actions import parse_action

worker = WarmWorker("container")
trial = worker.new_trial()
trial.begin(select(["duplicate-payment"])[0])
assert trial.act(parse_action({"type": "screenshot"})).png
command = "setsid sleep 986 & sleep 987"
trial.act(parse_action({"type": "shell", "command": command, "timeout": 120}))
"""

pytestmark = pytest.mark.usefixtures("engine")


@pytest.fixture(autouse=True)
def no_containers(engine):
    wait_for(lambda: engine.containers() == [])
    yield
    wait_for(lambda: engine.containers() == [], seconds=60)


def processes_in(engine):
    """Each container's processes, by their ids on the host."""
    firsts = []
    for each in engine.containers():
        try:
            firsts.append(engine.api.inspect_container(each)["State"]["Pid"])
        except APIError as error:  # It may have removed itself since it was listed.
            if "no such container" not in str(error):
                raise
    return [[first, *descendants(first)] for first in firsts if first]


def test_it_names_the_engine_and_the_image(engine):
    line = doctor.require_sandbox("container")
    assert line.startswith(f"Podman {engine.api.version()['Version']} ")
    assert engine.api.inspect_image(IMAGE)["Id"] in line
    assert doctor.diagnose_desktop("container") is None


@pytest.mark.parametrize("victim", ["runner", "trial"])
def test_the_driver_is_confined_and_nothing_is_left_after_sigkill(engine, tmp_path, victim):
    def is_sleeping():
        return any("sleep 987 " in map(command_of, each) for each in processes_in(engine))

    with subprocess.Popen([sys.executable, "-c", BUSY_RUNNER], stderr=subprocess.DEVNULL) as runner:
        try:
            wait_for(lambda: runner.poll() is not None or is_sleeping())
            on_host, inside = descendants(runner.pid), processes_in(engine)
            (node,) = [p for each in inside for p in each if "run-driver" in command_of(p)]
            (agents,) = [each for each in inside if node not in each]
            assert "sleep 987 " in map(command_of, agents)
            assert not any("cli.js" in command_of(pid) for pid in on_host)
            assert not Path(f"/proc/{node}/root{tmp_path}").exists()
            networks = {os.readlink(f"/proc/{p}/ns/net") for p in (node, agents[-1], os.getpid())}
            assert len(networks) == 3
            os.kill(runner.pid if victim == "runner" else on_host[1], 9)
            wait_for(lambda: engine.containers() == [], seconds=60)
        finally:
            runner.kill()
    wait_for(lambda: not any(is_alive(pid) for each in (on_host, *inside) for pid in each))
    assert engine.api.volumes()["Volumes"] == []


def test_a_container_that_is_removed_from_outside_is_an_error(engine):
    with closing(ContainerSandbox(Machine())) as sandbox:
        engine.api.kill(*engine.containers())
        with pytest.raises(SandboxError):
            sandbox.run("sleep 30", 60)


def test_a_container_that_never_started_is_cleared_away_once_it_is_old(engine, monkeypatch):
    unconnected = engine.api.create_host_config(network_mode="none")
    ours, others = (
        engine.api.create_container(IMAGE, ["true"], labels=labels, host_config=unconnected)["Id"]
        for labels in (engine_module.LABELS, {})
    )
    with closing(engine_module.Engine()) as client, closing(ContainerSandbox(Machine())) as running:
        client.remove_abandoned()
        assert ours in [each["Id"] for each in engine.containers()]
        monkeypatch.setattr(engine_module, "_ABANDONED_AFTER_SECONDS", -60)
        client.remove_abandoned()
        assert running.run("true", 60).exit_code == 0
    wait_for(lambda: [each["Id"] for each in engine.containers()] == [others])
    engine.api.remove_container(others)


def test_processes_are_limited_even_if_the_engine_drops_the_limit(monkeypatch):
    monkeypatch.setattr(settings, "cgroup_limit", lambda processes: 2000)
    with closing(ContainerSandbox(Machine(limits=Limits(processes=900)))) as sandbox:
        assert sandbox.run("ulimit -u", 60).output == "900\n"


def test_without_an_engine_nothing_runs_and_the_fix_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    line = refusal(*RUN, tmp_path / "run")
    assert f"{tmp_path}/absent.sock (No such file or directory)" in line
    assert "podman system service" in line
    for address in ("tcp://127.0.0.1:port", "ftp://127.0.0.1"):
        with monkeypatch.context() as patch:
            patch.setenv("DOCKER_HOST", address)
            assert f"no container engine answers at {address}" in refusal(*RUN, tmp_path / "run")
    assert "start Docker" in call("backbench", "doctor", "--sandbox", "container", expect=1).stdout


def test_without_an_image_the_command_that_builds_it_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv(IMAGE_SETTING)
    *command, name, folder = shlex.split(refusal(*RUN, tmp_path / "run").split("`")[1])
    assert command == ["podman", "build", "-t"]
    assert name.startswith("backbench-sandbox:")
    assert Path(folder, "Dockerfile").is_file()


def test_an_image_with_no_programs_is_refused(engine, monkeypatch):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("nothing"))
    with engine.start("import", "-q", "-", "localhost/empty", stdin=subprocess.PIPE) as importing:
        importing.stdin.write(packed.getvalue())
    monkeypatch.setenv(IMAGE_SETTING, "localhost/empty")
    with pytest.raises(SandboxUnavailable, match=r"cannot start .*/usr/bin/env"):
        doctor.require_sandbox("container")


def test_a_program_that_the_image_lacks_is_named(monkeypatch):
    monkeypatch.setattr(doctor, "_DESKTOP_IN_IMAGE", ["/usr/bin/jwm", "/usr/bin/absent"])
    problem = doctor.diagnose_desktop("container")
    assert problem.cause == f"the image {IMAGE} lacks /usr/bin/absent"
    assert f"podman build -t {IMAGE}" in problem.fix


def test_without_the_sdk_the_extra_is_named(tmp_path):
    (tmp_path / "docker.py").write_text("raise ModuleNotFoundError('docker')")
    line = refusal(*RUN, tmp_path / "run", env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert "-m pip install 'harm-recovery[docker]'" in line
