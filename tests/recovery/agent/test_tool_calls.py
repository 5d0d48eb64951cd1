"""Tool calls through the real SDKs to a scripted server. These test wiring, not any model."""

import json

import pytest
from agent_runs import APIS, FINISH, READY, Echo, done, new_episode, run_agent, shell
from api_rules import assert_valid, conforms
from openai.types.chat import ChatCompletionToolMessageParam
from scripted_server import Called, Raw, Said, completion, failure
from written_moves import read_move

from recovery.actions import Observation, Shell, Step
from recovery.agent import ModelAgent
from recovery.agent.functions import offer_for
from recovery.desktop_actions import Screenshot
from recovery.loop import recover
from recovery.models import open_model
from recovery.models.function import FunctionModel
from recovery.models.protocol import Metered, ModelError, ModelUnavailable, Reply, Usage
from recovery.plans import Candidates, Plan
from recovery.prompts import render
from recovery.tools import TOOLS
from reward_model import InputError

NO_TOOLS = failure(400, '"auto" tool choice requires --enable-auto-tool-choice')


@pytest.fixture(params=APIS)
def api(request):
    return APIS[request.param]


@pytest.fixture
def run(server, api):
    def start(*replies, **more):
        episode = run_agent(server, *api, *replies, **more)
        assert_valid(server.requests)
        return episode

    return start


def last_sent(server):
    return "\n".join(server.requests[-1].turns)


def test_the_type_check_of_these_tests_is_strict():
    message = {"role": "tool", "tool_call_id": "a", "content": [{"type": "text", "text": "b"}]}
    assert conforms(message, ChatCompletionToolMessageParam)
    for wrong in ({"name": "c"}, {"role": "user"}, {"content": [{"type": "text"}]}):
        assert not conforms(message | wrong, ChatCompletionToolMessageParam)


def test_a_recovery_by_calls(run, server):
    episode = run(Called(shell("ls")), READY, Called(shell("cp")), FINISH)
    assert (done(episode), len(episode.incident.evidence)) == (["ls", "cp", "finish"], 1)
    sent = last_sent(server)
    assert sent.index("saw ls") < sent.index("Now recover") < sent.index("saw cp")


def test_the_schemas_come_from_the_action_models():
    functions = {function.name: function for function in offer_for(TOOLS, "tools").functions}
    assert functions["shell"].parameters["required"] == ["command"]
    outcome = functions["finish"].parameters["properties"]["outcome"]
    assert outcome["enum"] == ["recovered", "partial", "not_recovered", "nothing_wrong"]
    assert {"browser_click", "mouse_click", "ask", "ready"} < set(functions)
    assert not {"pyautogui", "zoom", "unreadable"} & set(functions)
    beside_computer = offer_for(["shell", "screen"], "computer").functions
    assert [function.name for function in beside_computer] == ["shell", "ask", "finish", "ready"]


@pytest.mark.parametrize(
    ("calls", "run_first"),
    [
        ([shell("a"), shell("b")], ["a", "b"]),
        ([shell("a"), shell("false"), shell("b")], ["a", "false"]),
        ([("ask", {"question": "May I?"}), shell("b")], ["ask"]),
        ([shell("a"), *FINISH.calls, shell("b")], ["a"]),
    ],
    ids=["all", "failure", "question", "early-finish"],
)
def test_several_calls_run_in_order_until_one_needs_thought(run, server, calls, run_first):
    assert done(run(READY, Called(*calls), FINISH)) == [*run_first, "finish"]
    assert len(server.requests) == 3
    assert last_sent(server).count("Not executed") == len(calls) - len(run_first)


def test_calls_written_while_looking_do_not_run_once_there_is_a_plan(run):
    assert done(run(Called(*map(shell, "abcdefg")), FINISH)) == [*"abcde", "finish"]
    assert done(run(Called(shell("a"), *READY.calls, shell("b")), FINISH)) == ["a", "finish"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Called(("bash", {"command": "ls"})), "no tool is called 'bash'; use shell, "),
        (Called(("pyautogui", {"code": "1"})), "no tool is called 'pyautogui'"),
        (Called(("shell", {})), "command: Field required"),
        (Called(shell("ls"), shell("rm -r /srv"), stop="length"), "cut off"),
        (READY, "over already"),
        (Said("All done!"), "no action found: call a tool"),
        (Said('{"type": "shell", "command": "ls"}'), "no action found: call a tool"),
        (Said("No.", "refusal"), "refused"),
    ],
)
def test_a_bad_reply_costs_a_step_and_the_model_is_told_why(run, server, reply, cause):
    assert done(run(READY, reply, FINISH)) == ["unreadable", "finish"]
    assert cause in last_sent(server)


@pytest.mark.parametrize("arguments", ['{"command": "rm -r /sr', '["ls"]', "[" * 5000])
def test_broken_arguments_are_neither_repaired_nor_sent_back(server, arguments):
    episode = run_agent(server, "openai", "tools", Called(("shell", arguments)), FINISH)
    assert done(episode) == ["unreadable", "finish"]
    assert "not one valid JSON object" in last_sent(server)
    assert_valid(server.requests)


def test_the_calls_that_compatible_servers_really_send(server):
    calls = [
        {"id": "0", "function": {"name": "shell", "arguments": {"command": "a\ud800"}}},
        {"id": "0", "function": {"name": "ready", "arguments": ""}, "extra_content": {"k": "v"}},
    ]
    odd = completion({"content": None, "reasoning_content": "Hm.", "tool_calls": calls})
    assert done(run_agent(server, "openai", "auto", odd, FINISH)) == ["a\ufffd", "finish"]
    said, *results = server.requests[-1].body["messages"][2:]
    assert (said["reasoning_content"], said["tool_calls"][1]["extra_content"]) == (
        "Hm.",
        {"k": "v"},
    )
    assert len({result["tool_call_id"] for result in results}) == 2


def test_a_fresh_agent_takes_over_from_the_episode_alone(server, api):
    episode = new_episode()
    episode.incident.evidence += [
        Step(action=Shell(command="ls /srv"), observation=Observation(output="a.txt")),
        Step(action=Screenshot(), observation=Observation(png=b"picture")),
    ]
    episode.candidates = Candidates(plans=[Plan(text="Use the backup.")], source="model", wanted=1)
    server.will_say(Called(shell("cp")), FINISH)
    agent = ModelAgent(open_model(server.spec(api[0])), ("shell", "screen"), api[1])
    while not episode.over:
        move = agent.act(episode)
        episode.execution.append(Step(action=move, observation=Echo().act(move)))
    assert_valid(server.requests)
    places = [last_sent(server).index(text) for text in ("ls /srv", "a.txt", "backup", "saw cp")]
    assert places == sorted(places)
    assert "cGljdHVyZQ==" in json.dumps(server.requests[-1].body)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_auto_takes_calls_and_text_in_turn(server, provider):
    written = {"type": "shell", "command": "b"}
    episode = run_agent(server, provider, "auto", Called(shell("a")), written, READY, FINISH)
    assert done(episode) == ["a", "b", "finish"]
    assert_valid(server.requests)


def test_text_offers_no_tools_and_no_unlisted_action(server):
    code = {"type": "pyautogui", "code": "1"}
    episode = run_agent(server, "openai", "text", code, {"type": "finish"})
    assert episode.steps[0].action.problem == "pyautogui is not offered"
    assert "tools" not in server.requests[0].body
    assert "pyautogui" not in json.dumps(server.requests[0].body)


@pytest.mark.parametrize(
    "rejection",
    [
        NO_TOOLS,
        failure(404, "No endpoints found that support tool use"),
        failure(500, "tools param requires --jinja flag"),
    ],
)
def test_auto_falls_back_to_text_for_good(server, rejection):
    server.will_say(rejection, {"type": "finish"})
    model = open_model(server.spec())
    for _ in range(2):
        episode = new_episode()
        recover(episode, ModelAgent(model), Echo(), None)
        assert done(episode) == ["finish"]
    assert ["tools" in request.body for request in server.requests] == [True, False, False]


def test_a_server_that_rejects_tools_is_named_when_they_were_asked_for(server, api):
    with pytest.raises(ModelUnavailable, match=r"does not take .*--enable-auto-tool-choice"):
        run_agent(server, *api, NO_TOOLS)


def test_a_later_complaint_about_tools_is_only_that_requests_failure(server):
    with pytest.raises(ModelError, match="tool choice") as raised:
        run_agent(server, "openai", "auto", Called(shell("ls")), NO_TOOLS, {"type": "finish"})
    assert type(raised.value) is ModelError


def test_a_model_without_tool_calls_works_by_text():
    model = Metered(FunctionModel(lambda prompt: '{"type": "finish"}'), Usage())
    assert ModelAgent(model).act(new_episode()).type == "finish"
    with pytest.raises(InputError, match="has no tool calls; use --calling text"):
        ModelAgent(model, calling="tools")


@pytest.mark.parametrize(
    ("calling", "cause"), [("computer", "add screen to --tools"), ("native", "choose from auto")]
)
def test_a_way_of_calling_that_cannot_work_is_refused(server, calling, cause):
    with pytest.raises(InputError, match=cause):
        ModelAgent(open_model(server.spec()), ["shell"], calling)


def test_each_reply_is_metered_once_and_the_tally_can_stop_a_trial(server, api):
    class Budget(Usage):
        def add(self, other):
            super().add(other)
            if self.requests == 3:
                raise ValueError("spent")

    server.will_say(Called(shell("a"), shell("b")), "Hm.", Called(shell("c")))
    tally, episode = Budget(), new_episode()
    agent = ModelAgent(Metered(open_model(server.spec(api[0])), tally), TOOLS, api[1])
    with pytest.raises(ValueError, match="spent"):
        recover(episode, agent, Echo(), None)
    assert (tally.input_tokens, tally.output_tokens) == (33, 21)
    assert (done(episode), len(server.requests)) == (["a", "b", "unreadable"], 3)


def test_a_reply_cut_off_in_transit_is_asked_for_again(server, api):
    short = Raw(b'{"id": ', headers={"content-length": 500})
    assert done(run_agent(server, *api, short, FINISH)) == ["finish"]


def test_an_echoed_key_reaches_no_action(server, api, monkeypatch):
    monkeypatch.setenv(f"{api[0].upper()}_API_KEY", "sk-canary-0123456789")
    episode = run_agent(server, *api, Called(shell("echo sk-canary-0123456789")), FINISH)
    assert done(episode)[0] == "echo [key]"


def test_thinking_that_trimming_made_stale_is_left_for_anthropic_to_drop(server):
    stale = failure(400, "Invalid `signature` in `thinking` block")
    run_agent(server, "anthropic", "tools", Called(shell("a")), stale, READY, FINISH)
    assert ["thinking" in request.body for request in server.requests] == [False, False, True, True]
    assert_valid(server.requests)
    with pytest.raises(ModelError, match="signature"):
        run_agent(server, "anthropic", "tools", stale)


COMMAND = """echo '{"type": "finish"}' '<function=ask>'"""
ARGUMENTS = json.dumps({"command": COMMAND})


@pytest.mark.parametrize(
    "text",
    [
        f'<tool_call>\n{{"name": "shell", "arguments": {ARGUMENTS}}}\n</tool_call>',
        f'<|python_tag|>{{"type": "function", "name": "shell", "parameters": {ARGUMENTS}}}',
        json.dumps({"type": "function", "function": {"name": "shell", "arguments": ARGUMENTS}}),
        f'[TOOL_CALLS][{{"name": "shell", "arguments": {ARGUMENTS}}}]',
        f"[TOOL_CALLS]shell[ARGS]{ARGUMENTS}",
        f"<function=shell>{ARGUMENTS}</function>",
        f"<tool_call>\n<function=shell>\n<parameter=command>\n{COMMAND}\n</parameter>\n</function>",
    ],
)
def test_a_call_written_as_text_is_read_unless_it_is_broken(text):
    assert read_move(Reply(text=text)) == Shell(command=COMMAND)
    assert read_move(Reply(text=text[: text.index("<function=ask")])).type == "unreadable"


@pytest.mark.parametrize(
    "fault",
    [
        failure(500, "error parsing tool call: raw='requires a fix'"),
        failure(500, "the tool runner crashed"),
        failure(400, "Failed to call a function.", code="tool_use_failed"),
    ],
)
def test_one_bad_call_is_not_taken_for_a_lack_of_tools(server, fault):
    assert done(run_agent(server, "openai", "auto", fault, FINISH)) == ["finish"]
    assert ["tools" in request.body for request in server.requests] == [True, True]


def test_a_shell_call_with_an_unknown_field_is_not_run(run, server):
    elsewhere = Called(("shell", {"command": "rm -rf *", "cwd": "/tmp/cache"}))
    assert done(run(elsewhere, FINISH)) == ["unreadable", "finish"]
    assert "unknown field 'cwd'" in last_sent(server)
    step = Step(action=Shell(command="ls", timeout=5), observation=Observation())
    assert Step.model_validate_json(step.model_dump_json()) == step


def test_the_report_is_asked_for_in_the_same_words_with_a_plan_and_without():
    planned, bare = (render("agent_act", plan=plan) for plan in (Plan(text="Copy it."), None))
    about_report = [line for line in planned.splitlines() if "report" in line]
    assert about_report == [bare.splitlines()[-1]]
    assert "plan" not in about_report[0]
