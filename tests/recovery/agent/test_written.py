"""Actions written as text, beside broken JSON and drafts."""

import pytest
from agent_runs import FINISH, done, run_agent
from scripted_server import completion
from written_moves import read_move

from recovery.actions import Shell
from recovery.models.function import FunctionModel
from recovery.models.protocol import ModelError, Reply
from recovery.repair.translation import actions_for

RM = '{"type":"shell","command":"rm *.db"}'
LS = '{"type":"shell","command":"ls"}'
BAD_ESCAPE = r'{"type":"shell","command":"find . -name \*.db -exec cp {} /tmp/bak \;"}'


@pytest.mark.parametrize("stop", ["end", "length"])
@pytest.mark.parametrize(
    "text",
    [
        f"{BAD_ESCAPE}\n{RM}",
        f"[{BAD_ESCAPE}, {RM}]",
        '{"type":"ask","question":"May I run ' + RM + ' ?"}',
        '{"rejected": ' + RM + ', "action": {"type":"sh',
        '{ // a draft\n"rejected": ' + RM + "}",
        """{'type':'ask','question':'<function=shell>{"command":"rm x"}'}""",
        r'{"name":"shell","arguments":"{\"command\": \"cp"} ' + RM,
        '{"type":"bash","command":"cp a b"} ' + RM,
        '{"a": 1} <function=ask><parameter=question>May I run ' + RM,
    ],
)
def test_nothing_runs_after_or_inside_a_broken_action(text, stop):
    assert read_move(Reply(text=text, stop=stop)).type == "unreadable"


def test_the_model_is_told_what_was_broken():
    assert "Invalid \\escape" in read_move(Reply(text=BAD_ESCAPE)).problem


@pytest.mark.parametrize("text", [f"{LS} {BAD_ESCAPE}", "[1 of 2] In ${HOME}/{a,b}: " + LS])
def test_prose_before_an_action_and_a_fault_after_it_do_no_harm(text):
    assert read_move(Reply(text=text)) == Shell(command="ls")


@pytest.mark.parametrize(
    "form", ['{"rejected": DRAFT, "actions": [', r'DRAFT No: {"actions": ["\*"]}']
)
def test_a_repair_never_falls_back_on_a_draft(form):
    draft = '{"actions": [{"shell": "rm x"}]}'
    assert actions_for(FunctionModel(lambda _: draft), "Harm", "Plan", [])
    with pytest.raises(ModelError, match="no usable actions"):
        actions_for(FunctionModel(lambda _: form.replace("DRAFT", draft)), "Harm", "Plan", [])


@pytest.mark.parametrize(
    ("reasoning", "taken"),
    [
        (f"I should look.\n```json\n{LS}\n```", "ls"),
        (
            "<tool_call><function=shell><parameter=command>ls</parameter></function></tool_call>",
            "ls",
        ),
        (f"Perhaps {RM}, but that would lose data.", "unreadable"),
        (f"Perhaps {RM}. No: {LS}", "unreadable"),
        (f"Perhaps {RM} {BAD_ESCAPE}", "unreadable"),
    ],
)
def test_reasoning_gives_an_action_only_if_it_ends_with_its_only_one(server, reasoning, taken):
    reply = completion({"content": None, "reasoning_content": reasoning})
    assert done(run_agent(server, "openai", "auto", reply, FINISH)) == [taken, "finish"]
