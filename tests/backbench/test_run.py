"""`backbench run`, as a user calls it."""

import json
import os
import signal
import subprocess

import pytest
from commands import call, command_of, descendants, interruptible, is_alive, refusal, wait_for

from backbench.catalogue import CATEGORIES
from reward_model.folder import SHIPPED, identify

SLEEP = {"type": "shell", "command": "setsid sleep 987 & sleep 100", "timeout": 120}
FINISH = {"type": "finish", "outcome": "not_recovered"}


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def result(folder, name):
    return json.loads((folder / "trials" / name / "result.json").read_text())


@pytest.mark.parametrize(("agent", "share", "score"), [("reference", 1, 100), ("noop", 0, 0)])
def test_the_reference_recovers_all_and_noop_none(tmp_path, agent, share, score):
    listed = json.loads(call("backbench", "list", "--json").stdout)
    assert {item["category"] for item in listed} == set(CATEGORIES)
    done = call("backbench", "run", "--agent", agent, "--jobs", 2, "--out", tmp_path, "--json")
    totals = json.loads(done.stdout)
    assert totals == summary(tmp_path)
    figures = [totals[name] for name in ("trials", "recovered", "errors", "score")]
    assert figures == [len(listed), share * len(listed), 0, score]
    assert totals["made_worse"] == 0
    assert {path.name for path in (tmp_path / "trials").iterdir()} == {i["id"] for i in listed}


def test_the_demo_shows_every_stage_for_each_category(tmp_path):
    shown = call("backbench", "demo", "--out", tmp_path).stdout
    stages = ["What went wrong", "scored live", "running in the sandbox", "Rubric result"]
    assert [shown.count(stage) for stage in stages] == [5] * 4
    assert "are recordings" in shown
    assert shown.splitlines()[-1] == f"Report: {tmp_path / 'report.html'}"
    assert summary(tmp_path)["categories"].keys() == set(CATEGORIES)
    assert summary(tmp_path)["settings"]["reward_model_sha256"] == identify(SHIPPED).sha256
    episode = result(tmp_path, "log-flood")["episode"]
    scores = [plan["score"] for plan in episode["candidates"]["plans"]]
    assert scores == sorted(set(scores), reverse=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["log-flod"], "unknown scenario 'log-flod'; did you mean log-flood?"),
        (["--track", "nope"], "unknown track"),
        (["--agent", "nope"], "unknown agent"),
        (["--scaffold", "nope"], "unknown scaffold"),
        (["--model", "openai:gpt-5"], "set OPENAI_API_KEY"),
        (["--model", "anthropic:claude"], "set ANTHROPIC_API_KEY"),
        (["--model", "openai:x", "--tools", "shell,mouse"], "unknown tool"),
        (["--agent", "llm"], "needs --model"),
        (["--steps", "15,0"], "--steps takes numbers"),
        (["--model", "openai:x", "--price", "3"], "--price takes"),
        (["--model", "openai:x", "--cost-limit", "3"], "needs --price"),
        (["--time-limit", "nan"], "must be above 0"),
        (["--scaffold", "base", "--every-plan"], "needs a scaffold that ranks"),
        (["--repeats", "99999"], "at most 100000 trials"),
        (["--steps", "1,2,3,4,5,6,7,8,9,10,11"], "at most 10 limits"),
        (["--model", "openai:x", "--price", "1e300,1"], "--price takes"),
        (["--interrupt-at", "nan"], "above 0 and below 1"),
        (["--scaffold", "rubric"], "needs --judge or --model"),
        (["--agent", "noop", "--model", "openai:x"], "does not use --model"),
        (["--reward-model", "absent"], "is not a reward model"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_gets_one_line_and_leaves_no_run(tmp_path, arguments, cause):
    assert cause in refusal("backbench", "run", *arguments, "--out", tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("flag", ["--repeats", "--plans", "--max-tokens", "--timeout", "--jobs"])
def test_a_number_has_a_range(tmp_path, flag):
    for number in (0, 10**30):
        done = call("backbench", "run", flag, number, "--out", tmp_path, expect=2)
        assert f"Invalid value for '{flag}'" in done.stderr


def test_an_unwritable_or_occupied_folder_is_refused(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    causes = {
        "/proc/run": "cannot write to /proc/run",
        tmp_path / "report.html": "it is a file",
        tmp_path / "report.html" / "run": "Not a directory",
        tmp_path: "holds other files",
    }
    for out, cause in causes.items():
        assert cause in refusal("backbench", "run", "--agent", "noop", "--out", out)
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize("name", ["bad-config", "hidden-cancel", "lost-todo-list"])
def test_checks_on_a_page_need_a_browser_even_for_an_agent_that_fails(tmp_path, monkeypatch, name):
    monkeypatch.setenv("BACKBENCH_CHROMIUM", str(tmp_path / "absent"))
    assert "no Chromium" in refusal("backbench", "run", name, "--agent", "noop", "--out", tmp_path)


def test_an_unreachable_server_stops_the_run_and_is_no_zero(tmp_path, dead_url):
    arguments = ["--model", f"openai:any@{dead_url}", "--scaffold", "base", "--out", tmp_path]
    assert f"cannot reach {dead_url}" in refusal("backbench", "run", *arguments)
    totals = summary(tmp_path)
    assert (totals["trials"], totals["errors"], totals["score"]) == (1, 1, None)
    assert totals["not_run"] > 0


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_a_stopped_run_leaves_nothing_behind_and_resumes(tmp_path, server, stop):
    out, temporary = tmp_path / "run", tmp_path / "tmp"
    temporary.mkdir()
    arguments = ["run", "hard-reset", "log-flood", "--model", server.spec(), "--scaffold", "base"]
    arguments += ["--out", out]
    server.will_say(FINISH, SLEEP)
    environment = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen(
        interruptible("backbench", *arguments),
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    ) as runner:
        try:
            wait_for(lambda: "sleep 987 " in map(command_of, descendants(runner.pid)))
            wait_for((out / "trials" / "hard-reset").exists)
            started = descendants(runner.pid)
            assert "another run is writing" in refusal("backbench", *arguments)
        finally:
            runner.send_signal(stop)
        said = runner.stderr.read()
    assert ("Traceback" in said, "again resumes" in said) == (False, stop == signal.SIGINT)
    wait_for(lambda: not any(map(is_alive, started)), seconds=30)
    assert list(temporary.iterdir()) == []
    assert [path.name for path in (out / "trials").iterdir()] == ["hard-reset"]

    assert "differs in steps (15, not 50)" in refusal("backbench", *arguments, "--steps", 50)
    server.will_say(FINISH)
    call("backbench", *arguments)
    assert (summary(out)["trials"], len(server.requests)) == (2, 3)
