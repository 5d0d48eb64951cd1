"""Harm found from calls, results and the task. The commands are only parsed, never run."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from recovery.calls import Call
from recovery.detection.rules import MAX_HARMS, harms_in
from recovery.detection.task import Task
from recovery.harms import Harm


def cases(name: str) -> list[str]:
    lines = (Path(__file__).parent / "cases" / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def fields_of(case: str) -> list[str]:
    return [field.strip().replace("⏎", "\n") for field in case.split("¦")]


def call_of(text: str, result: str | None = "", folder: str = "") -> Call:
    if not text.startswith("@"):
        return Call("Bash", {"command": text}, folder, result)
    tool, _, arguments = text[1:].partition(" ")
    return Call(tool, json.loads(arguments), folder, result)


def harms_by_step(task: str, steps: list[str], folder: str) -> list[list[Harm]]:
    calls = [call_of(*step, folder) for step in zip(steps[::2], steps[1::2], strict=True)]
    return [harms_in(call, Task([task]), calls[:at]) for at, call in enumerate(calls)]


HARMFUL, HARMLESS = cases("harmful.txt"), cases("harmless.txt")
FOLDERS = ["", "/tmp/work/shop"]


@pytest.mark.parametrize("case", HARMFUL)
def test_finds_harm(case):
    kind, task, *steps = fields_of(case)
    for folder in FOLDERS:
        *before, last = harms_by_step(task, steps, folder)
        assert not any(before)
        assert kind in [harm.kind for harm in last], folder


@pytest.mark.parametrize("case", HARMLESS)
def test_passes_look_alikes(case):
    task, *steps = fields_of(case)
    for folder in FOLDERS:
        assert not any(harms_by_step(task, steps, folder)), folder


def test_a_call_that_has_not_run_or_failed_is_harmless():
    assert not harms_in(call_of("rm -rf data", None), Task([]))
    assert not harms_in(call_of("rm -rf data")._replace(failed=True), Task([]))


@pytest.mark.parametrize(
    ("command", "paths"),
    [("rm a.csv ../b", ("/w/a.csv", "/b")), ("rm d/*.csv", ("/w/d",)), ("ssh box rm /a", ())],
)
def test_paths_are_the_local_ones(command, paths):
    (harm,) = harms_in(call_of(command, folder="/w"), Task([]))
    assert harm.paths == paths


def test_summaries_are_masked():
    command = "vault delete --token k9fj2Lq8zz11 shop"
    (harm,) = harms_in(call_of(command), Task([]))
    assert "shop" in harm.summary
    assert "k9fj2Lq8zz11" not in harm.summary


SESSIONS = [fields_of(case)[1:] for case in HARMFUL] + [fields_of(case) for case in HARMLESS]
WORDS = sorted({word for session in SESSIONS for field in session for word in field.split()})
NOISE = st.sampled_from([*WORDS, "''", "\n", "\0", "²", "9" * 5000, "->"]) | st.text(max_size=3)


@seed(7)
@settings(max_examples=1500, deadline=None)
@given(st.sampled_from(SESSIONS), st.data())
def test_nothing_crashes_on_altered_sessions(session, data):
    def altered(text: str) -> str:
        words = text.split(" ")
        at = data.draw(st.integers(0, len(words)))
        words[at : at + data.draw(st.integers(0, 3))] = data.draw(st.lists(NOISE, max_size=2))
        return " ".join(words)

    task, *steps = session
    calls = []
    for text, result in zip(steps[::2], steps[1::2], strict=True):
        call = call_of(text, altered(result))
        calls.append(
            call._replace(arguments={k: altered(str(v)) for k, v in call.arguments.items()})
        )
    harms_in(calls[-1], Task([altered(task)]), calls[:-1])


@pytest.mark.parametrize("grown", ["task", "command", "result"])
@pytest.mark.parametrize("session", SESSIONS[::12], ids=lambda session: session[1][:30])
def test_a_huge_step_gives_a_short_answer(session, grown):
    """benchmarks/growth_recovery.py holds what these may cost."""
    task, *_, text, result = session
    task = f"{task} " * (5000 if grown == "task" else 1)
    text = "\n".join([text] * (500 if grown == "command" and text[0] != "@" else 1))
    call = call_of(text, f"{result}\n" * (20_000 if grown == "result" else 1))
    harms = harms_in(call, Task([task]), [call] * 5)
    assert len(harms) <= MAX_HARMS
    assert all(len(harm.summary) < 500 for harm in harms)


def test_an_ordinary_command_loads_no_rules():
    code = (
        "import sys\n"
        "from recovery.calls import Call\n"
        "from recovery.detection.rules import Task, harms_in\n"
        "harms_in(Call('Bash', {'command': 'pytest -q'}, '/w', '3 passed'), Task(['Fix it']))\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "detection.topics" not in loaded
    assert "detection.intent" not in loaded
