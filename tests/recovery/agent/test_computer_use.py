"""The providers' own computer-use tools, against a scripted server and their SDKs' types."""

from typing import get_args

import pytest
from agent_runs import FINISH, READY, Echo, done, new_episode, run_agent
from anthropic.types import ComputerMemberName, ComputerToolUseBlock
from api_rules import assert_valid
from computer_actions import ANTHROPIC_ACTIONS, OPENAI_ACTIONS
from openai.types.responses import ComputerAction, response_computer_tool_call
from pydantic import TypeAdapter
from scripted_server import (
    anthropic_message,
    computer_call,
    failure,
    openai_response,
    tool_use,
    toolset_use,
)

from recovery.agent import ModelAgent
from recovery.agent.computer_use import ANTHROPIC, OPENAI, from_anthropic, from_openai
from recovery.loop import recover
from recovery.models import open_model
from recovery.models.protocol import ModelUnavailable
from reward_model import InputError


def typing(*texts):
    return [{"type": "type", "text": text} for text in texts]


def test_every_action_and_field_of_anthropics_sdk_is_handled():
    assert set(get_args(ComputerMemberName)) == set(ANTHROPIC) == set(dict(ANTHROPIC_ACTIONS))
    for name, fields in ANTHROPIC_ACTIONS:
        block = TypeAdapter(ComputerToolUseBlock).validate_python(toolset_use(name, **fields))
        assert set(type(block.input).model_fields) == set(fields)


@pytest.mark.parametrize("union", [ComputerAction, response_computer_tool_call.Action])
def test_every_action_and_field_of_openais_sdk_is_handled(union):
    kinds = get_args(get_args(union)[0])
    fields = {get_args(k.model_fields["type"].annotation)[0]: set(k.model_fields) for k in kinds}
    assert fields == {action["type"]: set(action) for action in OPENAI_ACTIONS}
    assert set(fields) == set(OPENAI)
    (click,) = [kind for kind in kinds if "button" in kind.model_fields]
    buttons = get_args(click.model_fields["button"].annotation)
    pressed = {from_openai({"type": "click", "x": 1, "y": 1, "button": b}).button for b in buttons}
    assert len(pressed) == len(buttons)


def test_the_older_anthropic_tool_is_offered_where_the_toolset_is_not_and_means_the_same(server):
    def actions(*replies):
        episode = run_agent(server, "anthropic", "computer", *replies, episode=new_episode(30))
        return [step.action for step in episode.steps]

    current = [toolset_use(name, **fields) for name, fields in ANTHROPIC_ACTIONS]
    by_toolset = actions(READY, anthropic_message(*current), FINISH)
    assert server.requests[-1].body["tools"][-1] == {"type": "computer_toolset_20260801"}
    older = [tool_use("computer", {"action": name, **fields}) for name, fields in ANTHROPIC_ACTIONS]
    lacks = [
        failure(400, f"'scripted' does not support tool types: {kind}")
        for kind in ("computer_toolset_20260801", "computer_20251124")
    ]
    assert actions(*lacks, READY, anthropic_message(*older), FINISH) == by_toolset
    assert len(by_toolset) == len(ANTHROPIC_ACTIONS) + 1
    assert server.requests[-1].headers["anthropic-beta"] == "computer-use-2025-01-24"
    assert_valid(server.requests)


def test_each_part_of_a_batch_is_a_step_and_a_failure_ends_it(server):
    single = openai_response(computer_call(action=typing("a")[0]))
    batch = openai_response(computer_call(actions=typing("b", "false", "c", "d")))
    episode = run_agent(server, "openai", "computer", READY, single, batch, FINISH)
    assert [step.action.text for step in episode.steps[:-1]] == ["a", "b", "false"]
    told = server.requests[-1].turns[-1]
    assert ("it failed" in told, "the last 2 of this call's actions" in told) == (True, True)
    assert_valid(server.requests)


def test_a_batch_cannot_outrun_the_step_limit(server):
    batch = openai_response(computer_call(actions=typing(*"abcdef")))
    episode = run_agent(server, "openai", "computer", READY, batch, episode=new_episode(4))
    assert done(episode) == ["keyboard_type"] * 4


def test_a_pending_safety_check_is_recorded_and_never_acknowledged(server):
    check = {"id": "1", "code": "malicious_instructions", "message": "The page gives orders."}
    flagged = openai_response(computer_call(actions=typing("a"), pending_safety_checks=[check]))
    episode = run_agent(server, "openai", "computer", flagged, FINISH)
    assert done(episode) == ["unreadable", "finish"]
    assert "The page gives orders." in episode.steps[0].action.problem
    assert "acknowledged" not in str(server.requests[-1].body)
    assert_valid(server.requests)


def test_the_preview_model_gets_the_preview_tool(server):
    server.will_say(FINISH)
    model = open_model(server.spec().replace("scripted", "computer-use-preview"))
    recover(new_episode(), ModelAgent(model, ["screen"], "computer"), Echo(), None)
    assert server.requests[0].body["tools"][0]["display_width"] == 1280
    assert_valid(server.requests)


def test_a_server_without_the_responses_api_is_named(server):
    with pytest.raises(ModelUnavailable, match="does not take the computer-use tool"):
        run_agent(server, "openai", "computer", failure(404, "Not Found"))


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        ("teleport", {}, "no computer action is called 'teleport'"),
        ("mouse_move", {}, "mouse_move needs 'coordinate'"),
        ("left_click", {"coordinate": [1]}, "at"),
        ("left_click", {"coordinate": [-1, 1]}, "greater than or equal to 0"),
        ("scroll", {"scroll_direction": "in", "scroll_amount": 1}, "one of up, down"),
        ("wait", {"duration": "long"}, "invalid wait"),
        ("hold_key", {"text": "a", "duration": 999}, "less than or equal to 10"),
        ("zoom", {"region": [9, 9, 9, 20]}, "a region is left, top, right, bottom"),
    ],
)
def test_a_bad_action_of_anthropics_names_its_fault(name, fields, cause):
    with pytest.raises(InputError, match=cause):
        from_anthropic(name, fields)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (None, "holds no action"),
        ({"type": "click", "x": 1}, "click needs 'y'"),
        ({"type": "drag", "path": []}, "at least 1 item"),
        ({"type": "keypress", "keys": "ENTER"}, "a list of names"),
    ],
)
def test_a_bad_action_of_openais_names_its_fault(action, cause):
    with pytest.raises(InputError, match=cause):
        from_openai(action)
