"""The same actions earn the same grade in either sandbox."""

import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from trials import scenario_named

from backbench.catalogue import select
from backbench.trials.worker import WarmWorker
from recovery.actions import parse_action

# A volume, the scheduler, deleted files held open, listening ports, git with an app, permissions.
VARIED = [
    *("log-flood", "respawning-miner", "still-open"),
    *("exposed-folder", "key-in-git", "world-writable"),
]
# Loaded by every Python that the container's worker starts.
AS_IF_NOT_LINUX = """
import os, sys

def refuse(event, arguments):
    if event in ("open", "ctypes.dlsym", "subprocess.Popen", "os.listdir", "os.scandir"):
        text = str(arguments[:2])
        if any(word in text for word in ("/proc/", "'/proc'", "prctl", "bwrap")):
            raise RuntimeError(f"only Linux has this: {event} {text}")

del os.memfd_create, os.pipe2
sys.addaudithook(refuse)
"""


@pytest.fixture(scope="module")
def workers(engine, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(AS_IF_NOT_LINUX)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site))
        patch.setenv("PATH", str(site))
        in_containers = WarmWorker("container")
    with closing(in_containers), closing(WarmWorker("bubblewrap")) as in_bubblewrap:
        yield in_bubblewrap, in_containers


def outcome(worker, name, script):
    with closing(worker.new_trial()) as trial:
        trial.begin(select([name])[0])
        exit_codes = [trial.act(action).exit_code for action in script]
        return trial.grade(), exit_codes


def assert_recovers_alike(workers, name, script):
    first, second = (outcome(worker, name, script) for worker in workers)
    assert first[0].recovered
    assert first == second


@pytest.mark.parametrize("name", VARIED)
def test_a_reference(workers, name):
    assert_recovers_alike(workers, name, scenario_named(name).reference)


@pytest.mark.parametrize("tool", ["browser", "screen"])
def test_a_recovery_through_the_desktop(workers, tool):
    name = "duplicate-payment"
    routes = tomllib.loads((Path(__file__).parents[1] / "routes" / f"{name}.toml").read_text())
    route = next(route for route in routes["routes"] if route.get("only") == tool)
    script = [*map(parse_action, route["actions"]), scenario_named(name).reference[-1]]
    assert_recovers_alike(workers, name, script)
