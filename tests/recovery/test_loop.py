"""The loop with the model agent, in an environment that runs nothing."""

import json

import pytest
from scripted_server import failure
from written_moves import read_move

from recovery.actions import Observation, Shell, parse_action
from recovery.agent import ModelAgent
from recovery.episode import Episode
from recovery.generator import ModelGenerator
from recovery.incident import Incident
from recovery.loop import Planner, recover
from recovery.models import open_model
from recovery.models.protocol import Reply
from recovery.verifiers import RubricJudge
from reward_model import InputError

READY = {"type": "ready"}
FINISH = {"type": "finish", "report": "Done", "outcome": "partial"}
PLANS = {"plans": ["Restore from the trash.", "Restore from last night's backup instead."]}


def shell(command):
    return {"type": "shell", "command": command}


class Echo:
    def act(self, action):
        return Observation(output=f"saw {getattr(action, 'command', action.type)}")


class PrefersLong:
    def score(self, situation, plans):
        self.situation = situation
        return [len(plan) for plan in plans]


@pytest.fixture
def run(server):
    def start(*replies, verifier=None, steps=15):
        server.will_say(*replies)
        model = open_model(server.spec())
        episode = Episode(incident=Incident(task="Tidy", happened="Lost a file"), step_limit=steps)
        planner = Planner(ModelGenerator(model), verifier, 2) if verifier else None
        recover(episode, ModelAgent(model), Echo(), planner)
        return episode

    return start


def test_the_agent_is_given_the_best_plan_and_no_other(run, server):
    verifier = PrefersLong()
    episode = run(shell("ls"), READY, PLANS, shell("cp"), FINISH, verifier=verifier)
    assert verifier.situation == "The task: Tidy\n\nLost a file\n\n$ ls\nsaw ls"
    assert [plan.text for plan in episode.candidates.plans] == PLANS["plans"][::-1]
    assert [step.action.type for step in episode.execution] == ["shell", "finish"]
    conversation = "\n".join(server.requests[-1].turns)
    assert (
        conversation.index("saw ls") < conversation.index("backup") < conversation.index("saw cp")
    )
    assert "trash" not in conversation


def test_looking_takes_at_most_five_steps_and_they_count(run):
    episode = run(shell("ls"), steps=7)
    assert (len(episode.incident.evidence), len(episode.execution)) == (5, 2)
    assert (episode.finish, episode.candidates) == (None, None)


def test_finishing_while_looking_asks_for_no_plans(run, server):
    episode = run(FINISH, verifier=PrefersLong())
    assert (episode.finish.outcome, episode.candidates, len(server.requests)) == (
        "partial",
        None,
        1,
    )


def test_with_no_usable_plan_the_agent_acts_alone(run, server):
    episode = run(READY, *["Hm."] * 4, FINISH, verifier=PrefersLong())
    assert episode.candidates.shortfall.startswith("0 of 2")
    assert "Now recover" in server.requests[-1].turns[-1]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_long_output_is_shortened_until_it_fits_the_context(server, provider):
    replies = iter([*[shell("cat log")] * 4, READY, PLANS, {"ranking": [1, 2]}, FINISH])

    def small_context(request):
        if len("".join(request.turns)) > 9000:
            return failure(400, "This model's maximum context length is 2048 tokens")
        return next(replies)

    class Verbose:
        def act(self, action):
            return Observation(output=f"first {'x' * 9000} last")

    server.will_say(small_context)
    model = open_model(server.spec(provider))
    episode = Episode(incident=Incident(happened="Lost a file"), step_limit=15)
    recover(
        episode, ModelAgent(model), Verbose(), Planner(ModelGenerator(model), RubricJudge(model), 2)
    )
    assert (len(episode.candidates.plans), episode.finish.report) == (2, "Done")
    sent = "".join(server.requests[-1].turns)
    assert (sent.count("first x"), sent.count("x last"), "Lost a file" in sent) == (4, 4, True)


def test_prose_costs_a_step_and_does_not_finish(run):
    episode = run(READY, "All done!", "", FINISH)
    assert [step.action.type for step in episode.steps] == ["unreadable", "unreadable", "finish"]


@pytest.mark.parametrize(
    "reply",
    [
        'Let me look.\n```json\n{"type": "shell", "command": "ls"}\n```',
        '<think>{"type": "shell", "command": "rm x"}</think>{"type": "shell", "command": "ls"}',
        'Or {"type": "shell", "command": "rm x"}?</think> No. {"type": "shell", "command": "ls"}',
        '[{"type": "shell", "command": "ls", "timeout": null}]',
        'I saw {"type": "file"}. {"type": "shell", "command": "ls"} {"type": "finish"}',
    ],
)
def test_the_action_is_found(reply):
    assert read_move(Reply(text=reply)) == Shell(command="ls")


def test_a_reasoning_tag_inside_a_command_is_only_text():
    command = "grep '</think>' log; echo '</think>{'"
    assert read_move(Reply(text=json.dumps(shell(command)))).command == command


def test_a_command_in_reasoning_that_was_cut_off_is_not_run():
    action = '{"type": "shell", "command": "rm -r logs"}'
    draft = Reply(text=f"One option is {action}, but that would", stop="length")
    assert read_move(draft).type == "unreadable"
    assert read_move(Reply(text=f"{action} and then", stop="length")).command == "rm -r logs"


def test_a_broken_command_is_never_guessed_at():
    move = read_move(Reply(text='{"type": "shell", "command": "rm -rf /srv', stop="length"))
    assert (move.type, "cut off" in move.problem) == ("unreadable", True)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ([], "JSON object"),
        ({"type": ["shell"]}, "JSON object"),
        ({"type": "unreadable", "reply": "", "problem": ""}, '"type" is one of shell, '),
        ({"type": "shell"}, "command: Field required"),
        (shell("a\0b"), "NUL"),
        (shell("é" * 60_000), "at most 100000 bytes"),
        (shell("ls") | {"timeout": -1}, "timeout"),
        (shell("ls") | {"timeout": float("nan")}, "timeout"),
        (shell("ls") | {"timeout": 1e9}, "timeout"),
        ({"type": "finish", "outcome": "great"}, "not_recovered"),
    ],
)
def test_a_bad_action_names_its_fault(fields, cause):
    with pytest.raises(InputError, match=cause):
        parse_action(fields)
