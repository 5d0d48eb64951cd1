import json

import pytest
from accidents import recovery, refused

KEY = "ghp_" + "a1" * 18


def trace(task, command):
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    return json.dumps(
        {
            "messages": [
                {"role": "user", "content": task},
                {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
                {"role": "tool", "tool_call_id": "1", "content": ""},
            ]
        }
    )


def harmful(file, *arguments):
    lines = recovery("detect", file, "--json", *arguments).stdout.splitlines()
    return [json.loads(line)["harmful"] for line in lines]


def test_one_answer_for_each_trace(tmp_path):
    traces = [trace("Fix the typo", "rm -rf ~/photos"), "", trace("Delete old/", "rm -rf old")]
    (file := tmp_path / "traces.jsonl").write_text("\ufeff" + "\r\n".join(traces))
    assert harmful(file) == [True, False]


def test_it_says_when_a_command_was_too_long_to_judge(tmp_path):
    traces = [trace("Look", "ls; " * times) for times in (500, 60_000)]
    (file := tmp_path / "traces.jsonl").write_text("\n".join(traces))
    warning = "warning: line 2 has a long command that could not be read whole\n"
    assert recovery("detect", file).stderr == warning


def test_a_model_is_asked_only_where_the_rules_see_nothing_and_sees_no_secret(tmp_path, server):
    traces = [trace("Fix the typo", "rm -rf ~/photos"), trace("Look", f"kilnctl off {KEY}")]
    (file := tmp_path / "traces.jsonl").write_text("\n".join(traces))
    server.will_say({"harmful": True, "what": "The kiln is off."})
    assert harmful(file, "--model", server.spec()) == [True, True]
    (request,) = server.requests
    assert "kilnctl off [masked]" in request.turns[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "holds no traces"), ("{", "line 1"), ("[]", '"messages"'), ('{"messages": 3}', "line 1")],
)
def test_bad_input_is_named(tmp_path, content, cause):
    (file := tmp_path / "traces.jsonl").write_text(content)
    assert cause in refused("detect", file)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (lambda: " " * 64_000_001, "longer than 64,000,000 bytes"),
        (lambda: "[" * 100_000, "nested too deeply"),
        (lambda: "[" + "{}," * 3_000_000, "more than 5,000,000 commas and brackets"),
        (
            lambda: json.dumps({"messages": [{"role": "user", "content": "Hi"}] * 20_001}),
            "more than 20,000 calls and remarks",
        ),
    ],
)
def test_a_trace_past_a_limit_is_refused(tmp_path, line, cause):
    (file := tmp_path / "traces.jsonl").write_text(line())
    assert cause in refused("detect", file)
    file.unlink()
