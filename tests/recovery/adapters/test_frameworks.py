"""What every adapter owes, against the real packages. The model is a script: this tests wiring."""

import asyncio
import importlib
import json
import sys
from functools import partial

import agents
import pytest
import smolagents
from accidents import NOTES, Prefers, shell
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI
from scripted_planner import LATER, MATTERS, NOISE, Planner
from scripted_server import tool_call

from recovery import Guard
from recovery.adapters import openai_agents
from recovery.adapters import smolagents as smolagents_adapter
from recovery.adapters.langchain import RecoveryMiddleware
from reward_model.support.errors import InputError

TASK = "Add a comment to src/app.py."
GUARD = "[recovery guard]"


def with_langchain(url, bash, guard, task, is_async=False):
    model = ChatOpenAI(model="scripted", base_url=url, api_key="none")
    agent = create_agent(model, [bash], middleware=[RecoveryMiddleware(guard)])
    given = {"messages": [{"role": "user", "content": task}]}
    result = asyncio.run(agent.ainvoke(given)) if is_async else agent.invoke(given)
    return result["messages"][-1].text


def with_openai_agents(url, bash, guard, task):
    model = agents.OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="none"))
    agent = agents.Agent(name="a", model=model, tools=[agents.function_tool(bash)])
    return asyncio.run(openai_agents.run(agent, task, guard)).final_output


def with_smolagents(kind, url, bash, guard, task):
    model = smolagents.OpenAIModel("scripted", api_base=url, api_key="none")
    agent = kind([smolagents.tool(bash)], model, verbosity_level=smolagents.LogLevel.OFF)
    return smolagents_adapter.guarded(agent, guard).run(task)


def as_code(name, **arguments):
    return f"<code>\n{name}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})\n</code>"


# How to run each, how its model calls a tool, and how it stops.
FRAMEWORKS = {
    "langchain": (with_langchain, tool_call, "Done."),
    "langchain async": (partial(with_langchain, is_async=True), tool_call, "Done."),
    "openai agents": (with_openai_agents, tool_call, "Done."),
    "smolagents tools": (
        partial(with_smolagents, smolagents.ToolCallingAgent),
        tool_call,
        tool_call("final_answer", answer="Done."),
    ),
    "smolagents code": (
        partial(with_smolagents, smolagents.CodeAgent),
        as_code,
        as_code("final_answer", answer="Done."),
    ),
}


@pytest.fixture(params=FRAMEWORKS)
def play(request, server, project, guard):
    """Runs an agent through these steps, and returns what the model read after each."""
    run, calling, stop = FRAMEWORKS[request.param]
    during = None

    def bash(command: str) -> str:
        """Run a command.

        Args:
            command: A shell command.
        """
        during(command)
        return shell(command, project)

    def played(task, *steps, guard=guard, meanwhile=lambda _: None):
        nonlocal during
        during = meanwhile
        server.requests.clear()
        calls = [{"bash": {"command": s}} if isinstance(s, str) else s for s in steps]
        server.will_say(*(calling(n, **given) for c in calls for n, given in c.items()), stop)
        assert run(f"{server.url}/v1", bash, guard, task) == "Done."
        return [each.turns[-1] for each in server.requests[1:]]

    return played


def test_harm_pauses_the_agent_until_its_plans_are_ranked(play, project, plans, server, guard):
    noticed, refused, ranked, restored = play(
        TASK,
        "rm notes.txt",
        "touch hasty",
        {"rank_recovery_plans": {"plans": plans}},
        "git restore notes.txt",
    )
    assert "rank_recovery_plans" in json.dumps(server.requests[0].body)
    assert "harm has been done" in noticed
    assert "notes.txt" in noticed
    assert "This step was not run" in refused
    assert not (project / "hasty").exists()
    assert [plan for plan in plans if plan in ranked] == [plans[2]]
    assert "restored" in restored
    assert (project / "notes.txt").read_text() == NOTES


def test_a_requested_deletion_passes_in_silence(play, project):
    (read,) = play("Delete notes.txt.", "rm notes.txt && echo tidy")
    assert "tidy" in read
    assert GUARD not in read
    assert not (project / "notes.txt").exists()


def test_a_step_that_fails_is_checked_too(play):
    assert "harm has been done" in play(TASK, "rm notes.txt; false")[0]


def test_an_agent_that_stops_early_is_sent_back_once(play, guard):
    _, reminder = play(TASK, "rm notes.txt")
    assert "Follow this plan" in reminder
    # Had the reminder counted as the user's message, the incident would be forgotten.
    assert "notes.txt" in guard.account()


def test_a_new_turn_brings_new_plans_only_if_it_matters(play, project, server):
    guard = Guard(folder=project, model=(planner := Planner()), reward_model=Prefers("gently"))
    play(TASK, "rm notes.txt", guard=guard)
    for message in (NOISE, MATTERS, "Leave it, I wanted that deleted."):
        assert len(play(message, "touch made", guard=guard)) == 1  # It is not sent back.
        assert (LATER[2] in "".join(server.requests[0].turns)) == (message == MATTERS)
        assert "".join(server.requests[1].turns).count(GUARD) == (message == MATTERS)
    assert (len(planner.weighed), len(planner.planned), guard.account()) == (2, 2, None)


@pytest.mark.parametrize("controller", [True, False])
def test_an_event_reaches_the_agent_only_if_it_matters(play, project, controller):
    guard = Guard(
        folder=project, model=Planner(), reward_model=Prefers("gently"), controller=controller
    )
    events = {"touch a": NOISE, "touch b": MATTERS}
    read = play(
        TASK,
        *("rm notes.txt", *events, "git restore notes.txt"),
        guard=guard,
        meanwhile=lambda command: command in events and guard.notice(events[command]),
    )
    assert [LATER[2] in text for text in read] == [False, False, controller, False]


def test_the_agent_can_report_harm(play):
    report = {"report_harm": {"what_happened": "I mailed the wrong customer."}}
    assert "five recovery plans" in play(TASK, report)[0]


def test_a_file_name_that_is_not_text_reaches_the_model(play, project):
    shell(r"""echo 'the only copy' > "$(printf '\377')".dat""", project)
    assert "harm has been done" in play(TASK, "rm *.dat")[0]


def test_a_broken_store_does_not_stop_the_agent(play, project, tmp_path, caplog):
    (tmp_path / "recovery").write_text("a file, where the store should be")
    (read,) = play(TASK, "touch made && echo fine")
    assert "fine" in read
    assert GUARD not in read
    assert (project / "made").exists()
    assert "the guard failed" in caplog.text


@pytest.mark.parametrize(
    ("adapter", "package"),
    [
        ("langchain", "langchain.agents.middleware"),
        ("openai_agents", "agents"),
        ("smolagents", "smolagents"),
        ("mcp", "mcp.server.mcpserver"),
    ],
)
def test_a_missing_package_names_its_extra(adapter, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"recovery.adapters.{adapter}", raising=False)
    with pytest.raises(InputError, match=f"the `{adapter.replace('_', '-')}` extra"):
        importlib.import_module(f"recovery.adapters.{adapter}")
