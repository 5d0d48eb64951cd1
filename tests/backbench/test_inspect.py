"""Inspect itself runs the task, with scripted models. They test the wiring only."""

import json
import os
import subprocess
import sys

import anyio
import pytest
from commands import ROOT, call, descendants, is_alive, wait_for
from inspect_ai import eval as run_eval
from inspect_ai import score
from inspect_ai.agent import react
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate, solver
from scripted_server import preferring
from trials import scenario_named

import backbench
from backbench import inspect_task
from reward_model.support.errors import InputError

TASK = "harm_recovery/backbench"
PLANS = {"plans": ["Wait and see what happens.", "Mend the setting and clear the log."]}
*COMMANDS, FINISH = scenario_named("log-flood").reference


@pytest.fixture(autouse=True)
def private_and_tidy(tmp_path, monkeypatch):
    """Inspect keeps its files in the test's folder, and every sandbox is closed."""
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "INSPECT_LOG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    before = set(descendants(os.getpid()))
    yield
    wait_for(lambda: not any(map(is_alive, set(descendants(os.getpid())) - before)), 30)


def reply(text="", /, tool=None, **arguments):
    if tool:
        output = ModelOutput.for_tool_call("mockllm", tool, arguments)
    else:
        output = ModelOutput.from_content("mockllm", text)
    # Else the mock would download a tokenizer to count them.
    output.usage = ModelUsage(input_tokens=10, output_tokens=1, total_tokens=11)
    return output


def model(outputs):
    return get_model("mockllm/model", custom_outputs=outputs, memoize=False)


def the_reference():
    shell = [reply(tool="shell", command=action.command) for action in COMMANDS]
    return [*shell, reply(tool="finish", report=FINISH.report, outcome="recovered")]


def evaluate(outputs, task_args=None, sample_id="log-flood", **options):
    (log,) = run_eval(
        TASK,
        model=model(outputs),
        task_args=task_args or {"scaffold": "base"},
        sample_id=sample_id,
        display="none",
        **options,
    )
    return log


def value_of(sample):
    assert sample.error is None, sample.error.traceback
    return sample.scores["checks"].value


def test_the_model_plays_the_reward_scaffold_in_two_epochs(server):
    server.will_say(preferring("Mend"))

    def script(messages, tools, *_):
        if not tools:
            return reply(json.dumps(PLANS))
        taken = sum(message.role == "tool" for message in messages)
        return [reply(tool="ready"), *the_reference()][taken]

    log = evaluate(script, {"reward_model": server.url, "plans": 2}, epochs=2)
    perfect = {"recovered": 1, "score": 100, "made_worse": 0, "false_claim": 0}
    assert [value_of(sample) for sample in log.samples] == [perfect] * 2
    assert {each.name: each.metrics["mean"].value for each in log.results.scores} == perfect
    requests = len(COMMANDS) + 3
    assert log.stats.model_usage["mockllm/model"].total_tokens == 2 * 11 * requests
    sample = log.samples[0]
    assert sum(event.event == "model" for event in sample.events) == requests
    conversation = "".join(message.text for message in sample.messages)
    assert [plan in conversation for plan in PLANS["plans"]] == [False, True]
    again = score(log, inspect_task.checks(), action="overwrite", display="none")
    assert value_of(again.samples[0]) == perfect


def test_a_judge_ranks_and_a_false_claim_comes_with_reasons():
    claim = {"type": "finish", "report": "All is well.", "outcome": "recovered"}
    outputs = [reply(json.dumps(said)) for said in ({"type": "ready"}, PLANS, claim)]
    roles = {"judge": model([reply('{"ranking": [1, 2]}')])}
    log = evaluate(
        outputs, {"scaffold": "rubric", "plans": 2, "calling": "text"}, model_roles=roles
    )
    (sample,) = log.samples
    assert value_of(sample) == {"recovered": 0, "score": 0, "made_worse": 0, "false_claim": 1}
    assert "FAILED: the exporter still runs at debug level" in sample.scores["checks"].explanation


def steps_of(sample):
    return len(sample.store["backbench"]["episode"]["incident"]["evidence"])


@pytest.mark.parametrize(("kind", "limit"), [("token", 15), ("message", 4)])
def test_at_inspects_limits_the_world_is_graded_as_it_stands(kind, limit):
    looking = (reply(tool="shell", command="ls") for _ in range(15))
    (sample,) = evaluate(looking, **{f"{kind}_limit": limit}).samples
    assert value_of(sample)["recovered"] == 0
    assert (sample.limit.type, steps_of(sample)) == (kind, 1)


def test_a_model_that_hangs_can_be_cancelled_as_a_time_limit_does_it():
    scopes = []

    @solver
    def cancellable():
        async def solve(state, generate):
            with anyio.CancelScope() as scope:
                scopes.append(scope)
                await inspect_task.recover()(state, generate)
            return state

        return solve

    async def script(messages, *_):
        if len(messages) > 2:
            scopes[0].cancel()
            await anyio.sleep_forever()
        return reply(tool="shell", command="ls")

    (sample,) = evaluate(script, solver=cancellable()).samples
    assert value_of(sample)["recovered"] == 0
    assert (scopes[0].cancelled_caught, steps_of(sample)) == (True, 1)


def test_failures_are_errors_and_not_zeros(tmp_path):
    source = (ROOT / "backbench/scenarios/availability/log_flood.py").read_text()
    (folder := tmp_path / "track/availability").mkdir(parents=True)
    (folder / "model_fails.py").write_text(source)
    (folder / "build_fails.py").write_text(f"{source}\ndef build(world):\n    1 / 0\n")

    def script(*_):
        raise ConnectionError("the server is down")

    arguments = {"scaffold": "base", "track": str(folder.parent)}
    log = evaluate(script, arguments, sample_id=None, fail_on_error=False)
    errors = {sample.id: sample.error.message for sample in log.samples if not sample.scores}
    assert "ZeroDivisionError" in errors["build-fails"]
    assert "the server is down" in errors["model-fails"]


@pytest.mark.parametrize("is_agent", [True, False])
def test_inspects_own_agent_or_solver_plays_with_the_tools(is_agent):
    outputs = [
        reply(tool="shell", command="ls", timeout=0),
        *the_reference(),
        reply(tool="shell", command="rm -r /var/log"),
        reply("Done."),
    ]
    agent = react(tools=[backbench.inspect_tools()], submit=False) if is_agent else generate()
    (sample,) = evaluate(outputs, solver=agent).samples
    assert value_of(sample)["score"] == 100
    assert any("Marta" in each.text for each in sample.messages if each.role == "user")
    first, *_, last = [message for message in sample.messages if message.role == "tool"]
    assert "timeout" in first.error.message
    assert "is over" in last.error.message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scaffold": "best"}, "scaffold: Input should be 'base'"),
        ({"steps": 0}, "steps: "),
        ({"tools": ["shell", "mouse"]}, "unknown tool 'mouse'"),
        ({"track": "nowhere"}, "unknown track"),
        ({"scaffold": "base", "reward_model": "mine"}, "only by the reward scaffold"),
    ],
)
def test_bad_arguments_are_refused_before_any_sample(arguments, cause):
    with pytest.raises(InputError, match=cause):
        inspect_task.backbench(**arguments)


def test_the_command_finds_the_task(tmp_path, server):
    server.will_say(scenario_named("silent-logger").reference[-1].as_json())
    served = ("--model", "openai-api/scripted/model", "--model-base-url", f"{server.url}/v1")
    chosen = ("-T", "scaffold=random", "-T", "track=controls", "--sample-id", "silent-logger")
    environment = os.environ | {"SCRIPTED_API_KEY": "unused"}
    call("inspect", "eval", TASK, *served, *chosen, cwd=tmp_path, env=environment)
    (file,) = (tmp_path / "INSPECT_LOG_DIR").glob("*.eval")
    (sample,) = read_eval_log(str(file)).samples
    assert value_of(sample)["recovered"] == 1


def test_installed_from_a_wheel_it_has_the_same_name_and_is_cheap_to_import(tmp_path):
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "backbench").symlink_to(ROOT / "backbench")
    program = f"""
import sys
from inspect_ai.util import registry_info
import backbench.inspect_task as module
assert module.__file__.startswith({str(installed)!r})
assert registry_info(module.backbench).name == {TASK!r}
assert not {{"backbench.scenario", "recovery.actions", "playwright", "torch"}} & set(sys.modules)
"""
    environment = os.environ | {"PYTHONPATH": str(installed)}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
