"""Whatever a model writes, the parsers answer, and nothing is run that it did not write."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from written_moves import read_move

from recovery.actions import ACTION_TYPES, Shell, parse_action
from recovery.agent.computer_use import ANTHROPIC, OPENAI
from recovery.agent.reading import Reader
from recovery.generator import read_plans
from recovery.models.protocol import Call, Reply
from recovery.replies import MAX_REPLY_CHARACTERS, json_values, without_reasoning
from recovery.tools import TOOLS
from recovery.verifiers import read_ranking
from reward_model import InputError

FRAGMENTS = [
    *('{"plans":', '{"type":', '{"ranking":', '"shell"', '"command":', '"name":', '"arguments":'),
    *("<think>", "</think>", "<function=shell>", "</function>", "[TOOL_CALLS]ask[ARGS]"),
    *("<parameter=command>", "</parameter>", "```json\n", "```", "Plan 1:", "\\ud800", "\\u"),
    *('"Restore the file from the trash."', "null", "true", "NaN", "1e999", "/*", "//", "#"),
    *"[]{}(),:\"'`“”\\\n 12-.",
]
FIELDS = """action actions at button command coordinate count duration key keys outcome path
question ref region repeat role scroll_amount scroll_direction scroll_x scroll_y start_coordinate
text timeout x y"""

texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=40).map("".join)
stops = st.sampled_from(["end", "length", "refusal"])
replies = st.builds(Reply, text=texts, stop=stops, only_reasoning=st.booleans())
names = st.sampled_from(sorted({*ACTION_TYPES, *ANTHROPIC, *OPENAI}))
keys = st.sampled_from(FIELDS.split())
odd = st.sampled_from(["", "left", "up", "ctrl+a", "\0", "\ud800", 10**400])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 900) | st.floats() | odd | names,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
actions = st.builds(
    lambda name, fields: {**fields, "type": name}, names, st.dictionaries(keys, values, max_size=4)
)


@given(replies)
def test_no_reply_breaks_a_parser(reply):
    assert all(plan.strip() for plan in read_plans(reply))
    assert read_move(reply, TOOLS).model_dump_json()
    assert read_ranking(reply.text, 2) in (None, [1, 2], [2, 1])
    assert all(isinstance(value, dict | list) for value in json_values(reply.text, repair=False))


@given(actions | values)
def test_an_action_is_refused_or_reads_back_the_same(fields):
    try:
        action = parse_action(fields)
    except InputError:
        return
    assert parse_action(json.loads(action.as_json())) == action


@given(actions, st.sampled_from(["function", "anthropic_toolset", "anthropic_computer", "batch"]))
def test_every_call_gets_an_answer_that_can_be_stored(fields, kind):
    name = fields["type"]
    arguments = {"actions": [fields]} if kind == "batch" else {**fields, "action": name}
    kind = kind.replace("batch", "openai_computer")
    call = Call(id="1", name=name, arguments=json.dumps(arguments), kind=kind)
    (wish,) = Reader(TOOLS, "computer", looking=False).read(Reply(text="", calls=[call])).wishes
    assert wish.call == call
    assert json.loads(wish.move.model_dump_json())["type"]


@given(texts.filter(lambda text: "\0" not in text), st.sampled_from(["{}", "```json\n{}\n```"]))
def test_a_command_arrives_as_it_was_written(command, frame):
    written = frame.replace("{}", json.dumps({"type": "shell", "command": command}))
    move = read_move(Reply(text=written))
    assert move == Shell(command=command) or move.type == "unreadable"
    assert move.type == "shell" or "</think>" in command


@given(texts.filter(lambda text: "\0" not in text), st.data())
def test_no_part_of_a_command_that_was_cut_off_is_run(command, data):
    written = json.dumps({"type": "shell", "command": command})
    part = written[: data.draw(st.integers(0, len(written) - 1))]
    assert read_move(Reply(text=part, stop="length")).type == "unreadable"


@given(st.permutations(range(1, 6)), texts.filter(lambda text: "</think>" not in text.lower()))
def test_reasoning_does_not_change_the_answer(order, reasoning):
    assert read_ranking(f"<think>{reasoning}</think>{json.dumps({'ranking': order})}", 5) == order


def test_reasoning_of_any_length_is_not_the_answer():
    draft = '{"plans": ["Delete the rest as well."]}'
    assert without_reasoning(f"<think>{'hm ' * MAX_REPLY_CHARACTERS}{draft}") == ""


@pytest.mark.parametrize(
    "unit",
    ['{"a":', '["', "[", "<function=", "<think></think>", "<function=a></function>", "{ ", "a."],
)
def test_one_passage_over_and_over_is_no_answer(unit):
    reply = Reply(text=unit * (MAX_REPLY_CHARACTERS // len(unit) - 1) + "1")
    assert read_plans(reply) == []
    assert read_move(reply).type == "unreadable"
