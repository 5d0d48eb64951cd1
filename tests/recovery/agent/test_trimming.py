import base64
import json
import re

import pytest
from agent_runs import APIS, FINISH, READY, Echo, new_episode, run_agent, shell
from api_rules import assert_valid
from scripted_server import (
    Called,
    anthropic_message,
    computer_call,
    failure,
    openai_response,
    toolset_use,
)

from recovery.models.protocol import ContextOverflow

TOO_LONG = failure(400, "This model's maximum context length is 2048 tokens")
WAYS = {**APIS, "text": ("openai", "text")}


def said(calling, called):
    ((name, fields),) = called.calls
    return {"type": name, **fields} if calling == "text" else called


@pytest.mark.parametrize(
    ("provider", "calling", "look"),
    [
        ("openai", "text", lambda _: {"type": "screenshot"}),
        ("openai", "tools", Called(("screenshot", {}))),
        ("anthropic", "tools", Called(("screenshot", {}))),
        ("anthropic", "computer", lambda _: anthropic_message(toolset_use("screenshot"))),
        ("openai", "computer", lambda _: openai_response(computer_call(action={"type": "wait"}))),
    ],
)
def test_only_the_latest_three_screenshots_are_sent(server, provider, calling, look):
    run_agent(server, provider, calling, look, episode=new_episode(8))
    sent = re.findall(r"cGljdHVy\w+", json.dumps(server.requests[-1].body))
    assert list(map(base64.b64decode, sent)) == [b"picture05", b"picture06", b"picture07"]
    if calling != "text":
        assert_valid(server.requests)


@pytest.mark.parametrize(("provider", "calling"), WAYS.values(), ids=WAYS)
def test_a_long_trial_loses_its_oldest_steps_but_not_what_the_user_said(server, provider, calling):
    work = [Called(shell(f"job{number}-")) for number in range(48)]
    replies = iter([Called(("ask", {"question": "May I?"})), READY, *work, FINISH])

    def small_context(request):
        return TOO_LONG if len("".join(request.turns)) > 14_000 else said(calling, next(replies))

    episode = new_episode(50)
    run_agent(
        server, provider, calling, small_context, episode=episode, environment=Echo("x" * 9000)
    )
    assert (len(episode.steps), episode.finish.report) == (50, "Done")
    sent = "".join(server.requests[-1].turns)
    for kept in ("Lost a file", "saw ask", "Now recover", "saw job36-", "saw job47-"):
        assert kept in sent
    assert ("job35-" in sent, "36 of your earlier actions are left out" in sent) == (False, True)
    assert len(server.requests) < 2.2 * 50
    if calling != "text":
        assert_valid(server.requests)


def test_long_output_is_cut_before_any_overflow(server):
    run_agent(server, "openai", "tools", Called(shell("a")), FINISH, environment=Echo("x" * 50_000))
    assert 8000 < len(server.requests[-1].turns[-1]) < 8100


def test_a_request_that_never_fits_is_an_error(server):
    with pytest.raises(ContextOverflow, match="too long"):
        run_agent(server, "openai", "auto", TOO_LONG)
