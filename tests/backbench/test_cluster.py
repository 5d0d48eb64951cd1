"""`backbench run --ray`, on a real cluster of two nodes that cannot see the run's files."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from commands import call, command_line, command_of, refusal, wait_for
from quick_runs import results_of
from ray_nodes import ON_LOOPBACK, RayNode

from backbench.catalogue import select

NAMES = ["hard-reset", "keep-staging-on", "log-flood"]


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    for name, value in ON_LOOPBACK.items():
        monkeypatch.setenv(name, value)
    # Not under tmp_path, which the nodes cannot see, and whose name is too long for a socket's.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        closing(RayNode(Path(scratch), tmp_path)) as head,
        closing(RayNode(Path(scratch), tmp_path, head=head)) as worker,
    ):
        yield head, worker


def runs(node, program):
    return any(command_of(pid).startswith(program) for pid in node.processes())


def test_a_cluster_gives_the_same_results_and_survives_a_lost_node(tmp_path, nodes, server):
    head, worker = nodes
    own = tmp_path / "own"
    for listing in select(NAMES):
        (own / listing.category).mkdir(parents=True, exist_ok=True)
        shutil.copy(listing.path, own / listing.category)
    common = ["run", "--track", own, "--jobs", 2]
    call("backbench", *common, "--agent", "reference", "--out", tmp_path / "here")
    common += ["--ray", head.address]
    call("backbench", *common, "--agent", "reference", "--out", tmp_path / "there")
    here, there = results_of(tmp_path / "here"), results_of(tmp_path / "there")
    assert sorted(there) == NAMES
    for field in ("recovered", "score", "checks", "conditions", "sandbox"):
        assert [there[name][field] for name in NAMES] == [here[name][field] for name in NAMES]

    # Both nodes are kept busy until one has been killed.
    killed = []
    wait = {"type": "shell", "command": "sleep 1.5"}
    server.will_say(lambda _: {"type": "finish"} if killed else wait)
    out = tmp_path / "survived"
    arguments = [
        *common,
        *NAMES[::2],
        "--model",
        server.spec(),
        "--scaffold",
        "base",
        "--steps",
        200,
    ]
    with subprocess.Popen(
        command_line("backbench", *arguments, "--out", out, "--json"),
        stdout=subprocess.PIPE,
        env={**os.environ, "OPENAI_API_KEY": "sk-canary-0123456789"},
    ) as runner:
        try:
            wait_for(lambda: runs(head, "sleep 1.5") and runs(worker, "sleep 1.5"))
            for pid in head.processes():
                assert "sk-canary" not in environment_of(pid)
            worker.close()
            killed.append(True)
            summary = json.loads(runner.communicate(timeout=600)[0])
        finally:
            runner.kill()
    assert (summary["trials"], summary["errors"], summary["retried"]) == (2, 0, 1)
    (lost,) = [each for result in results_of(out).values() for each in result["earlier_attempts"]]
    assert "was lost" in lost["error"]
    wait_for(
        lambda: not any("backbench.trials.worker" in command_of(pid) for pid in head.processes())
    )


def environment_of(pid):
    try:
        return Path(f"/proc/{pid}/environ").read_text(errors="replace")
    except OSError:
        return ""


def test_a_cluster_that_is_not_there_is_refused(tmp_path, dead_url):
    for address in (dead_url.removeprefix("http://"), "local"):
        cause = refusal("backbench", "run", "--agent", "noop", "--ray", address, "--out", tmp_path)
        assert f"cannot reach a Ray cluster at {address}" in cause
