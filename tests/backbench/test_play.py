import json
import socket
import stat
import threading

import pytest
from commands import call, refusal
from PIL import Image
from trials import scenario_named

from backbench.catalogue import select
from backbench.limits import MAX_ACTION_BYTES
from backbench.play.client import Setup
from backbench.play.server import serve
from backbench.sandbox.guest import channel


def play(*arguments):
    return json.loads(call("backbench", "play", *arguments).stdout)


@pytest.fixture
def folder(tmp_path):
    # Longer than a socket's path may be.
    path = tmp_path / ("long name " * 12)
    yield path
    if (path / "play.sock").exists():
        play("finish", path)


def test_the_reference_recovers_from_a_shell(folder):
    scenario = scenario_named("log-flood")
    briefing = play("start", "log-flood", "--out", folder)
    assert (briefing["task"], briefing["steps_left"]) == (scenario.task, 15)
    assert stat.S_IMODE((folder / "play.sock").stat().st_mode) == 0o600
    *commands, finish = scenario.reference
    for action in commands:
        assert play("act", folder, action.model_dump_json())["exit_code"] == 0
    result = play("finish", folder, "--report", finish.report, "--outcome", "recovered")
    assert (result["recovered"], result["score"]) == (True, 100)
    assert result["sandbox"].startswith("bubblewrap ")
    assert play("finish", folder) == result
    assert [path.name for path in folder.iterdir()] == ["result.json"]


def test_a_bad_action_costs_nothing_and_the_step_limit_ends_the_trial(folder):
    play("start", "log-flood", "--out", folder, "--steps", 2)
    assert "not empty" in refusal("backbench", "play", "start", "log-flood", "--out", folder)
    assert "not JSON" in refusal("backbench", "play", "act", folder, "ls")
    assert '"type"' in refusal("backbench", "play", "act", folder, '{"type": "dance"}')
    for given, cause in {
        " " * (MAX_ACTION_BYTES + 1): "over 1 MiB",
        json.dumps({"type": "shell", "command": "x" * 100_001}): "at most 100000 bytes",
        "[" * 100_000: "not JSON",
        '{"type": "shell", "command": "ls", "timeout": NaN}': "timeout",
    }.items():
        assert cause in refusal("backbench", "play", "act", folder, "-", input=given)
    action = json.dumps({"type": "shell", "command": "echo hi; false"})
    assert play("act", folder, action) == {"output": "hi\n", "exit_code": 1, "steps_left": 1}
    assert play("act", folder, action)["recovered"] is False
    assert "is over" in refusal("backbench", "play", "act", folder, action)
    assert play("finish", folder)["status"] == "step_limit"


def test_no_trial_and_no_such_scenario(folder):
    assert "no trial is running" in refusal("backbench", "play", "finish", folder)
    assert "unknown scenario" in refusal("backbench", "play", "start", "x", "--out", folder)


def test_an_idle_trial_ends_itself(tmp_path):
    ours, theirs = socket.socketpair()
    serving = threading.Thread(target=serve, args=(theirs, 0.1))
    serving.start()
    with ours:
        setup = Setup(select(["log-flood"])[0], tmp_path, 5, "bubblewrap")
        channel.send(ours, setup.request(attached=False))
        assert channel.receive(ours)[0]["steps_left"] == 5
    serving.join()
    assert list(tmp_path.iterdir()) == []


def test_shell_browser_and_screen_mix_and_screenshots_are_files(folder):
    briefing = play("start", "duplicate-payment", "--out", folder)
    assert all(kind in "".join(briefing["actions"]) for kind in ("browser_click", "mouse_click"))

    def act(kind, **fields):
        return play("act", folder, json.dumps({"type": kind, **fields}))

    act("shell", command="echo '<h1>From the shell</h1>' > page.html")
    assert "From the shell" in act("browser_goto", url="file:///home/user/page.html")["output"]
    missed = act("mouse_click", x=5000, y=1)
    assert (missed["exit_code"], "off the screen" in missed["output"]) == (1, True)
    image = act("screenshot")["image"]
    assert image == str(folder / "step-04.png")
    with Image.open(image) as picture:
        assert (picture.format, picture.size) == ("PNG", (1280, 800))
