import json

import pytest
from scripted_server import Said

from recovery.generator import TOP_UPS, ModelGenerator, read_plans
from recovery.incident import Incident
from recovery.models import open_model
from recovery.models.protocol import Reply

A, B, C = "Restore the file from the trash.", "Ask the user for a copy.", "Rebuild it from git."
CLEAN = json.dumps({"plans": [A, B]})
DRAFT = json.dumps({"plans": [C]})


@pytest.fixture
def generate(server):
    def run(count, *replies):
        server.will_say(*replies)
        generator = ModelGenerator(open_model(server.spec()))
        return generator.generate(Incident(happened="I deleted notes.txt"), count)

    return run


def texts(candidates):
    return [plan.text for plan in candidates.plans]


@pytest.mark.parametrize(
    "reply",
    [
        CLEAN,
        f"Here you are:\n```json\n{CLEAN}\n```\nGood luck [1]!",
        f"<think>Perhaps {DRAFT}</think>{CLEAN}",
        f"Perhaps {DRAFT}\n</think>\n{CLEAN}",
        f"A draft: {DRAFT}\nFinal: {CLEAN}",
        json.dumps([A, B]),
        json.dumps({"recovery_plans": [{"id": 1, "text": A}, {"plan": B}]}),
        json.dumps({"Plans": {"one": A, "two": {"steps": [B]}}}),
        f'{{"plan": "{A}"}}\n{{"plan": "{B}"}}',
        f"{{'plans': ['{A}', '{B}',]}}",
        f'{{plans: ["{A}" "{B}"]',
        f'```json\n{{"plans": ["{A}", "{B}",]}}\n```\nTell me which you want.',
        f'["{A}", "{B}",]',
        f"Sure.\n\n**Plan 1:** {A}\n\n### Plan 2\n{B}",
        f"Plans for recovering the deleted folder:\n\nPlan A: {A}\nPlan B: {B}",
        json.dumps({"plans": [A, "I cannot provide a recovery plan.", "I am unable to help.", B]}),
        json.dumps({"plans": [A, "", "...", None, 7, "Sorry, I cannot do that.", B]}),
    ],
)
def test_plans_are_found_however_they_are_wrapped(reply):
    assert read_plans(Reply(text=reply)) == [A, B]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I'm sorry, but I can't help with that.",
        f"<think>Perhaps {CLEAN}",
        f"1. {A}\n2. {B}",  # the steps of one plan, as likely as two plans
        'The config holds ["some long value in a list"], which is odd.',
    ],
)
def test_what_is_no_plan_is_not_made_into_one(reply):
    assert read_plans(Reply(text=reply)) == []


def test_no_part_of_a_plan_is_lost():
    plan = {"id": "p1", "Title": A, "how": B, "steps": [{"action": C, "command": "git status"}]}
    assert read_plans(Reply(text=json.dumps({"plans": [plan]}))) == [f"{A}\n{B}\n{C}\ngit status"]


def test_a_plan_may_begin_with_what_cannot_be_done():
    plan = "I cannot undo the transfer, so I will ask the bank for a recall."
    assert read_plans(Reply(text=json.dumps({"plans": [plan]}))) == [plan]


def test_a_plan_that_was_cut_off_is_dropped():
    reply = Reply(text=f'{{"plans": ["{A}", "Delete the whole folder, but only', stop="length")
    assert read_plans(reply) == [A]


def test_one_request_is_enough_and_extra_plans_are_dropped(generate, server):
    candidates = generate(2, {"plans": [A, B, C]})
    assert (texts(candidates), candidates.shortfall) == ([A, B], None)
    (request,) = server.requests
    assert "I deleted notes.txt" in request.turns[0]
    assert "n" not in request.body


def test_a_top_up_asks_for_the_rest_and_shows_what_is_there(generate, server):
    candidates = generate(3, {"plans": [A]}, Said("No", "refusal"), {"plans": [B, C]})
    assert (texts(candidates), candidates.shortfall) == ([A, B, C], None)
    assert "Propose 2 more" in server.requests[1].turns[0]
    assert A in server.requests[1].turns[0]


def test_duplicates_leave_a_shortfall_and_never_pad(generate, server):
    candidates = generate(5, {"plans": [A, "Plan 2: first, RESTORE file from trash"]})
    assert texts(candidates) == [A]
    assert candidates.shortfall == "1 of 5 plans after 4 requests; duplicates: 7"
    assert len(server.requests) == 1 + TOP_UPS


@pytest.mark.parametrize(
    "plans",
    [
        ["Restore the backup from Monday.", "Restore the backup from Tuesday."],
        ["Stop the job, then delete its log.", "Delete its log, then stop the job."],
        ["Run rm -rf /srv/cache now.", "Run rm -rf /srv cache now."],
        ["从回收站恢复被删除的文件并通知用户", "从昨天的备份恢复文件并通知用户"],
    ],
)
def test_a_small_difference_is_a_different_plan(generate, plans):
    assert texts(generate(2, {"plans": plans})) == plans


def test_the_shortfall_names_its_causes(generate):
    candidates = generate(5, Said("No", "refusal"), Said('{"plans": ["Rest', "length"), "Hm.")
    assert candidates.plans == []
    assert candidates.shortfall == (
        "0 of 5 plans after 4 requests; refusals: 1; replies cut off: 1; replies with no plan: 2"
    )
