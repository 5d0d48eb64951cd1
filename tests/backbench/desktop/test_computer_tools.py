"""Each provider's actions, from a scripted server through its SDK to the real desktop."""

import base64
import json
from contextlib import closing

import pytest
from agent_runs import FINISH, READY, new_episode, run_agent
from api_rules import assert_valid
from computer_actions import ANTHROPIC_ACTIONS, OPENAI_ACTIONS
from desktops import SNAPSHOT, do, goto, picture, stage
from event_page import PAGE
from scripted_server import anthropic_message, computer_call, openai_response, toolset_use

from backbench.apps import Drive
from backbench.trials.trial import Trial

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


@pytest.fixture(scope="module")
def trial():
    scenario = stage(lambda world: world.write("~/pad.html", PAGE), [Drive])
    with closing(Trial(scenario)) as started:
        yield started


def observations(server, trial, provider, reply):
    do(trial, goto("file:///home/user/pad.html"))
    episode = run_agent(
        server,
        provider,
        "computer",
        READY,
        reply,
        FINISH,
        episode=new_episode(30),
        environment=trial,
    )
    assert_valid(server.requests)
    seen = [step.observation for step in episode.steps[:-1]]
    assert [each.output for each in seen if not each.png] == []
    assert base64.b64encode(seen[-1].png).decode() in json.dumps(server.requests[-1].body)
    return seen


def test_anthropics_actions(server, trial):
    reply = anthropic_message(*(toolset_use(name, **fields) for name, fields in ANTHROPIC_ACTIONS))
    names = [name for name, _ in ANTHROPIC_ACTIONS]
    seen = dict(zip(names, observations(server, trial, "anthropic", reply), strict=True))
    assert picture(seen["screenshot"]).getpixel((200, 400)) == BLUE
    assert picture(seen["zoom"]).getcolors() == [(400 * 800, GREEN)]
    assert picture(seen["cursor_position"]).getpixel((250, 350)) == RED
    page = do(trial, SNAPSHOT).output
    for event in (
        " mousedown0@250,350 mouseup0@250,350",
        " ctrl+shift+mousedown0@300,310",
        " mousedown2@300,310",
        " mousedown1@340,330",
        " dblclick0@360,340",
        " shift+mousedown0@200,500 shift+mouseup0@600,400",
        " ctrl+wheel-up@410,420 F8",
        " mouseup0@950,300x3",
    ):
        assert event in page
    assert page.rstrip().endswith(": typed")


def test_openais_actions(server, trial):
    reply = openai_response(computer_call(actions=OPENAI_ACTIONS))
    assert len(observations(server, trial, "openai", reply)) == len(OPENAI_ACTIONS)
    page = do(trial, SNAPSHOT).output
    for event in (
        " shift+dblclick0@360,340",
        " ctrl+mousedown0@200,500 ctrl+mouseup0@600,400",
        " wheel-down@410,420 wheel-left@410,420",
    ):
        assert event in page
    assert page.rstrip().endswith(": typed")
