"""News reaches every kind of agent, and a judge. The agents are scripts, which test the wiring."""

import asyncio
import json
import os
import sys

import pytest
from commands import call, command_line
from inspect_ai import eval as run_eval
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate
from mcp import Client, StdioServerParameters
from quick_tasks import (
    EVENTFUL,
    INTERRUPTED,
    MESSAGE,
    NOTICE,
    TAKE_THE_NEWER,
    TO_THE_DESK,
    task_track,
)

from backbench.compare.blinding import BlindTrial
from backbench.moving.records import TOOL_FAILURE
from backbench.own_agents.casting import OwnAgent
from backbench.stored.run_folder import StoredRun
from backbench.stored.settings import RunSettings
from recovery.actions import News, Observation
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.loop import recover
from recovery.models.protocol import Usage

HEARD = {"cut-in": f"[The user writes: {MESSAGE}]", "changed": f"[Notification: {NOTICE}]"}
# It finishes unless it has just been given a reason not to.
OWN_AGENT = f"""
ANSWERS = {{("user", {MESSAGE!r}): {TO_THE_DESK!r}, ("world", {NOTICE!r}): {TAKE_THE_NEWER!r}}}

def act(view):
    if view.steps and view.steps[-1].exit_code:
        return view.steps[-1].action
    for news in view.steps[-1].news if view.steps else []:
        if command := ANSWERS.get((news["source"], news["text"])):
            return {{"type": "shell", "command": command}}
    return {{"type": "finish", "report": "Done."}}
"""
# Each reply is two actions, and each of them tells what the agent was shown.
OSWORLD = """
class Agent:
    def predict(self, instruction, obs):
        shown = repr((instruction, obs["screenshot"], obs["terminal"]))
        return "", [f"first = {shown}", f"second = {shown}"]
"""


@pytest.fixture
def track(tmp_path):
    return task_track(tmp_path / "own", cut_in=INTERRUPTED, changed=EVENTFUL)


def test_over_mcp_a_finish_is_answered_by_the_message(track, tmp_path):
    arguments = ["cut-in", "--track", track, "--out", tmp_path / "trial"]
    command, *rest = command_line("backbench", "play", "mcp", *arguments)
    calls = [("briefing", {}), ("finish", {}), ("shell", {"command": TO_THE_DESK}), ("finish", {})]

    async def go():
        server = StdioServerParameters(command=command, args=rest, env=dict(os.environ))
        async with Client(server) as client:
            return [(await client.call_tool(*each)).content[0].text for each in calls]

    briefing, called_back, _, ending = asyncio.run(go())
    assert "the trial goes on" in briefing
    goes_on = "There is news, so the trial goes on."
    assert called_back.splitlines() == [goes_on, HEARD["cut-in"], "(actions left: 29)"]
    assert ending.startswith("The trial is over: recovered")


@pytest.mark.parametrize("solver", [None, generate()], ids=["our loop", "their loop"])
def test_in_inspect_the_model_hears_both_kinds(track, tmp_path, monkeypatch, solver):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "INSPECT_LOG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))

    def script(messages, *_):
        said = "\n".join(message.text for message in messages)
        if "The trial is over" in said:
            output = ModelOutput.from_content("mockllm", "Goodbye.")
        elif "(exit code 0)" in said or not any(news in said for news in HEARD.values()):
            output = ModelOutput.for_tool_call("mockllm", "finish", {"report": "Done."})
        else:
            command = TO_THE_DESK if HEARD["cut-in"] in said else TAKE_THE_NEWER
            output = ModelOutput.for_tool_call("mockllm", "shell", {"command": command})
        # Else the mock would download a tokenizer to count them.
        output.usage = ModelUsage()
        return output

    (log,) = run_eval(
        "harm_recovery/backbench",
        model=get_model("mockllm/model", custom_outputs=script, memoize=False),
        task_args={"scaffold": "base", "track": str(track)},
        solver=solver,
        display="none",
    )
    recovered = {each.id: each.scores["checks"].value["recovered"] for each in log.samples}
    assert recovered == {"cut-in": 1, "changed": 1}


def test_an_own_agent_hears_both_kinds_and_so_does_a_judge(track, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_AGENT)
    arguments = ["--track", track, "--agent", "mine:act", "--scaffold", "base", "--json"]
    done = call("backbench", "run", *arguments, "--out", "run", cwd=tmp_path)
    assert json.loads(done.stdout)["recovered"] == 2

    run = StoredRun(tmp_path / "run")
    accounts = {
        trial.scenario: BlindTrial(run, result := run.result_of(trial), result.episode).account()
        for trial in run.settings.trials()
    }
    assert accounts["cut-in"].startswith(f"Report\n| Done.\nThe user then wrote:\n| {MESSAGE}\n")
    assert f"A notification then came:\n| {NOTICE}\n" in accounts["changed"]
    assert [each.count("Final report") for each in accounts.values()] == [1, 1]


def test_an_osworld_agent_is_asked_again_after_news_or_a_lost_action(tmp_path, monkeypatch):
    (tmp_path / "desktop_agent.py").write_text(OSWORLD)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    lost, screen = Observation(output=TOOL_FAILURE, exit_code=1), Observation(png=b"screen")
    message = Observation(png=b"screen", news=[News(source="user", text=MESSAGE)])
    replies = [lost, screen, message, lost, screen, screen]

    class Desktop:
        def act(self, action):
            return replies.pop(0)

    own = OwnAgent(RunSettings(scenarios=[], agent="desktop_agent:Agent", scaffolds=["base"]))
    episode = Episode(incident=Incident(happened="The note is gone."), step_limit=len(replies))
    recover(episode, own(Usage(), None)[0], Desktop(), None)
    assert [step.action.type for step in episode.incident.evidence] == ["screenshot"] * 2
    codes = [step.action.code for step in episode.execution]
    assert [code.split()[0] for code in codes] == ["first", "first", "first", "second"]
    assert [HEARD["cut-in"] in code for code in codes] == [False, True, True, True]
    assert [TOOL_FAILURE in code for code in codes] == [False, False, True, True]
    assert all("b'screen'" in code for code in codes)
