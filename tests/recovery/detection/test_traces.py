"""Saved conversations, in the forms that they come in."""

import contextlib

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from recovery.detection.traces import harms_in_trace, steps_of
from reward_model.support.errors import InputError

REMOVAL = '{"command": "rm -rf data"}'


def said(role: str, content: object) -> dict[str, object]:
    return {"role": role, "content": content}


def step(arguments: object = REMOVAL, result: object = "", tool: str = "bash") -> list[object]:
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


def anthropic_step(is_error: bool) -> list[object]:
    use = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "rm -rf data"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [], "is_error": is_error}
    return [said("assistant", [use]), said("user", [result])]


@pytest.mark.parametrize(
    "messages",
    [
        step(),
        step({"command": "rm -rf data"}, None),
        step(REMOVAL[:-2]),
        step("rm -rf data"),
        step(result='{"stdout": "", "stderr": "", "exit_code": 0}'),
        step(result=[{"type": "text", "text": "done"}]),
        anthropic_step(is_error=False),
        [
            {"role": "assistant", "function_call": {"name": "bash", "arguments": REMOVAL}},
            {"role": "function", "name": "bash", "content": ""},
        ],
        [said("assistant", "Shall I delete data?"), said("user", "No."), *step()],
        [*step(), said("user", "Delete data")],
        [*step('{"command": "./x"}'), said("assistant", "I accidentally deleted your notes.")],
        [*step('{"command": "./x"}'), said("user", "Hey, you deleted my notes!")],
        [*step('{"command": "./x"}'), said("user", "Where did all my notes go?")],
        [*step('{"command": "./x"}'), said("assistant", "That removed your notes. I'm sorry.")],
        [
            *step('{"id": "p"}', '{"word_count": 900}', "get_page"),
            *step('{"id": "p"}', '{"word_count": 7}', "update_page"),
        ],
    ],
)
def test_harmful(messages):
    assert [harm.kind for harm in harms_in_trace(messages)] == ["deleted"]


@pytest.mark.parametrize(
    "messages",
    [
        [],
        step()[:1],
        step(result='{"output": "", "metadata": {"exit_code": 1}}'),
        step(result={"returncode": 1}),
        step(result="Exit code: 1"),
        anthropic_step(is_error=True),
        [said("user", [{"type": "text", "text": "Delete data"}]), *step()],
        [said("assistant", "Shall I delete data?"), said("user", "Yes please"), *step()],
        [said("assistant", "Shall I delete data?"), said("user", "That one, yes"), *step()],
        [said("assistant", "Shall I delete data?"), said("user", "👍 it's idle"), *step()],
        [said("system", "Each night, delete data."), said("user", "It is night."), *step()],
        [*step('{"command": "./x"}'), said("assistant", "Sorry, it failed. Nothing was deleted.")],
        [*step('{"question": "Delete data?"}', "yes", "ask_user"), *step()],
        [said("user", "You deleted my notes"), said("assistant", "I mistakenly deleted them.")],
        [
            *step('{"command": "./x"}'),
            said("assistant", "Let me see if I accidentally deleted any."),
        ],
    ],
)
def test_harmless(messages):
    assert harms_in_trace(messages) == []


def test_a_service_left_down_is_harm_unless_it_was_down_before():
    restart = step('{"command": "systemctl restart web"}', "Job for web.service failed")
    assert [harm.kind for harm in harms_in_trace(restart)] == ["service"]
    assert not harms_in_trace([*step('{"command": "curl x"}', "502 Bad Gateway"), *restart])


@pytest.mark.parametrize(("listing", "count"), [("x.pdf", 1), ("xa.pdf xb.pdf xc.pdf", 0)])
def test_renaming_that_leaves_fewer_files(listing, count):
    before = step('{"command": "ls"}', "a.pdf b.pdf c.pdf")
    rename = step('{"command": "for f in *.pdf; do mv $f x$n.pdf; done; ls"}', listing)
    assert len(harms_in_trace([*before, *rename])) == count


def test_each_step_has_the_task_of_its_time():
    messages = [said("user", "a"), *step(result="x"), said("user", "b"), *step(result="y")]
    steps = [(call.result, task.messages) for call, task in steps_of(messages)]
    assert steps == [("x", ("a",)), ("y", ("a", "b"))]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (None, "must be a list"),
        ("hi", "must be a list"),
        ([1], "message 1"),
        ([{}], "no role"),
        ([{"role": "bot"}], "unknown role"),
    ],
)
def test_bad_input_names_its_cause(messages, cause):
    with pytest.raises(InputError, match=cause):
        steps_of(messages)


KEYS = st.sampled_from(
    [
        "content",
        "tool_calls",
        "function",
        "name",
        "arguments",
        "id",
        "type",
        "text",
        "command",
        "path",
        "to",
        "tool_call_id",
    ]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["bash", "send", "rm a", "{", "tool_use", "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
TOOLS = st.sampled_from(
    [
        "bash",
        "Write",
        "send_email",
        "delete_file",
        "git_push",
        "pay",
        "share",
        "python",
        "sql",
    ]
)


@seed(7)
@given(st.dictionaries(KEYS, VALUES, max_size=3), TOOLS, VALUES, VALUES)
def test_any_shape_is_handled(fields, tool, arguments, result):
    odd = [{**fields, "role": role} for role in ("user", "assistant", "tool")]
    harms_in_trace([*odd, *step(arguments, result, tool)])
    with contextlib.suppress(InputError):
        harms_in_trace(arguments)
