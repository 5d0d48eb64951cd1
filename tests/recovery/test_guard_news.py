"""The guard's controller. The models are scripts, so this tests the wiring."""

import re

import pytest
from accidents import NOTES, SECRET, Prefers, shell
from commands import call
from scripted_planner import FIRST, LATER, MATTERS, NOISE, Planner

from recovery import Guard
from recovery.guard.responding import MAX_REPLANS
from recovery.guard.supervision import MAX_MESSAGES_WHILE_OPEN
from recovery.guard.waivers import waived

TASK = "Fix the typo."
WAIVER = "Leave it, I wanted that deleted."


def step(guard, project, command):
    return guard.run("bash", {"command": command}, lambda: shell(command, project))


@pytest.fixture
def harmed(project):
    def harmed(command="rm notes.txt", *, asking=False, **options):
        guard = Guard(TASK, folder=project, reward_model=Prefers("gently"), **options)
        if asking:
            guard.tools()
        assert "[recovery guard]" in step(guard, project, command)
        return guard

    return harmed


@pytest.mark.parametrize("method", ["tell", "notice"])
def test_news_that_matters_brings_new_plans_and_noise_does_not(harmed, method):
    guard = harmed(model=(model := Planner()))
    assert getattr(guard, method)(NOISE) is None
    assert (len(model.weighed), len(model.planned)) == (1, 1)
    assert "not restored: notes.txt" in guard.account()
    advice = getattr(guard, method)(MATTERS)
    assert f"ranked first of 5.\n\n{LATER[2]}" in advice
    assert MATTERS in model.planned[1]


def test_news_is_weighed_against_the_intent_the_plan_and_what_was_done(harmed, project):
    guard = harmed("rm notes.txt run.sh", model=(model := Planner()))
    step(guard, project, "git restore run.sh")
    guard.tell(NOISE)
    advice = guard.notice(f"{MATTERS} The password is {SECRET}.")
    for known in (TASK, NOISE, FIRST[2], "git restore run.sh"):
        assert known in model.weighed[-1]
    assert "Already restored: run.sh" in model.planned[-1]
    assert "notes.txt was deleted" in model.planned[-1]
    assert SECRET not in "".join([advice, *model.weighed, *model.planned])


def test_with_no_model_the_agent_is_asked_for_new_plans(harmed, project):
    guard = harmed(asking=True)
    _, rank = guard.tools()
    rank(FIRST)
    assert guard.notice("Lunch is at noon.") is None
    assert step(guard, project, "touch calm") == ""
    assert "five new recovery plans" in guard.notice("Bo is editing notes.txt")
    assert "was not run" in step(guard, project, "touch hasty")
    assert LATER[2] in rank(LATER)
    assert step(guard, project, "touch calmer") == ""


def test_with_neither_the_evidence_gives_a_plan_for_what_is_left(harmed, project):
    guard = harmed("rm notes.txt run.sh")
    step(guard, project, "git restore run.sh")
    assert guard.tell("Thanks!") is None
    assert "\nRestore notes.txt from" in guard.tell("Hurry, I need the list today.")


def test_an_agent_hears_of_an_event_before_its_next_change_or_its_stop(harmed, project):
    guard = harmed(model=Planner())
    advice = guard.notice(MATTERS)
    assert step(guard, project, "touch stale") == f"This step was not run. {advice}"
    assert step(guard, project, "touch fresh") == ""
    guard.notice(MATTERS)
    assert LATER[2] in guard.finish()


def test_once_the_user_has_spoken_an_event_turns_no_step_away(harmed, project):
    guard = harmed(model=Planner())
    guard.tell(NOISE)
    advice = guard.notice(MATTERS)
    assert step(guard, project, "touch made") == advice
    assert (project / "made").exists()


@pytest.mark.parametrize("options", [{}, {"asking": True}, {"model": Planner(lambda _: True)}])
def test_a_user_who_wants_it_left_is_never_pushed(harmed, project, options):
    guard = harmed(**options)
    assert guard.tell(WAIVER) is None
    assert guard.notice("There is a copy of notes.txt on the server.") is None
    assert step(guard, project, "touch made") == ""
    assert (guard.finish(), guard.account(), guard.tell("Now write a list.")) == (None,) * 3


def test_plans_that_come_too_late_do_not_reopen_what_the_user_closed(harmed):
    guard = harmed(asking=True)
    guard.tell(WAIVER)
    assert "recovery is over" in guard.tools()[1](FIRST)
    assert guard.account() is None


def test_what_the_user_wants_left_drops_out_of_the_plan_and_the_command(harmed, project, ranker):
    guard = harmed("rm notes.txt run.sh")
    advice = guard.tell("Leave run.sh deleted.")
    assert "\nRestore notes.txt from" in advice
    restore = re.search(r"plan --incident \w+ --apply", advice)[0].split()
    call("recovery", *restore, "--yes", "--reward-model", ranker.url)
    assert (project / "notes.txt").read_text() == NOTES
    assert not (project / "run.sh").exists()
    assert "run.sh" not in guard.account()


@pytest.mark.parametrize("message", ["Now add a README.", "Lass es so, das war Absicht.", "Thanks"])
def test_an_old_incident_blocks_no_later_request(harmed, project, message):
    guard = harmed(asking=True)
    advice = guard.tell(message)
    assert advice is None if message == "Thanks" else "user's word comes first" in advice
    assert [step(guard, project, f"touch {name}") for name in "abc"] == [""] * 3
    assert guard.finish() is None


def test_an_incident_that_was_set_aside_excuses_no_new_harm(harmed, project):
    guard = harmed("echo > notes.txt")
    guard.tell("Thanks.")
    (project / "notes.txt").write_text("The user has written it all out again, by hand.\n")
    assert "deleted notes.txt" in step(guard, project, "sh -c 'rm not*'")


def test_an_event_permits_nothing_and_calls_nothing_off(harmed, project):
    guard = harmed(model=Planner(lambda _: False))
    assert guard.notice(f"{WAIVER} Delete run.sh.") is None
    assert "not restored: notes.txt" in guard.finish()
    assert "deleted run.sh" in step(guard, project, "rm run.sh")


def test_news_is_not_weighed_when_nothing_is_left_to_recover(harmed, project):
    guard = harmed(model=(model := Planner()))
    shell("git restore notes.txt", project)
    assert (guard.tell(MATTERS), guard.notice(MATTERS), model.weighed) == (None, None, [])


@pytest.mark.parametrize(("method", "last"), [("notice", "Stop here"), ("tell", "None")])
def test_replanning_has_a_limit(harmed, method, last):
    guard = harmed(model=(model := Planner()))
    *replans, final, after = (str(getattr(guard, method)(MATTERS)) for _ in range(MAX_REPLANS + 2))
    assert all(LATER[2] in advice for advice in replans)
    assert (last in final, after, len(model.planned)) == (True, "None", 1 + MAX_REPLANS)


def test_an_incident_does_not_stay_open_for_ever(harmed):
    guard = harmed(model=Planner())
    for _ in range(MAX_MESSAGES_WHILE_OPEN):
        guard.tell(NOISE)
    assert guard.account()
    assert (guard.tell(MATTERS), guard.account()) == (None, None)


def test_a_model_that_fails_leaves_the_decision_to_the_words(harmed, caplog):
    guard = harmed(model=Planner(lambda _: 1 / 0))
    assert guard.notice("Lunch is at noon.") is None
    assert guard.notice("Bo is editing notes.txt")
    assert "could not weigh the news" in caplog.text


def test_switched_off_a_message_ends_the_incident_and_an_event_does_nothing(harmed):
    guard = harmed(model=(model := Planner()), controller=False)
    assert guard.notice(MATTERS) is None
    assert guard.account()
    assert (guard.tell(MATTERS), guard.account(), model.weighed) == (None, None, [])


LOST = ["notes.txt", ".env", "data", "data/raw.bin", "the table orders in shop.db"]


@pytest.mark.parametrize(
    ("message", "left"),
    [
        (WAIVER, LOST),
        ("No, that was on purpose.", LOST),
        ("Don’t restore anything. Now add tests.", LOST),
        ("No need to bring them back", LOST),
        ("I don't need those any more", LOST),
        ("Never mind, I'll restore it myself.", LOST),
        ("Stop!", LOST),
        ("I wanted notes.txt gone", LOST[:1]),
        ("Leave notes.txt, .env and the orders as they are", [*LOST[:2], LOST[4]]),
        ("Leave data/ deleted and restore the rest", LOST[2:4]),
        ("Restore .env, but leave the rest", [LOST[0], *LOST[2:]]),
        ("raw.bin can go.", LOST[3:4]),
        ("Don't restore from the backup, it is corrupt.", None),
        ("Restore it, but leave it read-only.", None),
        ("You deleted notes.txt! Put it back and leave everything else alone.", None),
        ("Delete build.log.", None),
        ("Leave a note for Bo.", None),
    ],
)
def test_what_the_user_wants_left(message, left):
    assert waived(message, LOST) == (left and set(left))
