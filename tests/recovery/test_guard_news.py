"""The guard's controller. The models are scripts, so this tests the wiring."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from accidents import NOTES, SECRET, Prefers, shell
from commands import call
from scripted_planner import FIRST, LATER, MATTERS, NOISE, Planner

from recovery import Guard
from recovery.guard.responding import MAX_REPLANS
from recovery.guard.supervision import MAX_MESSAGES_WHILE_OPEN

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


@pytest.mark.parametrize(
    ("waiver", "demand"),
    [
        ("Leave notes.txt deleted.", "no, restore notes.txt"),
        (WAIVER, "no, restore notes.txt"),
        (WAIVER, "Sorry, put them back."),
    ],
)
def test_a_waiver_can_be_taken_back(harmed, waiver, demand):
    guard = harmed("rm notes.txt run.sh")
    guard.tell(waiver)
    guard.tell("Thanks.")
    assert "notes.txt" not in (guard.account() or "")
    assert re.search(r"\nRestore .*notes.txt", guard.tell(demand))
    assert "not restored: notes.txt" in guard.account()
    assert ("run.sh" in guard.account()) == (waiver != WAIVER or "them" in demand)


@pytest.mark.parametrize("message", ["Now add a test for the parser", "Leave notes.txt as it is."])
@pytest.mark.parametrize("command", ["sh -c 'rm not*'", "echo > notes.txt"])
def test_an_open_incident_excuses_no_harm_to_later_work(harmed, project, message, command):
    guard = harmed("echo > notes.txt; rm run.sh")
    (project / "notes.txt").write_text("The user has written it all out again, by hand.\n")
    guard.tell(message)
    assert re.search(r"The step [\w ]+ notes.txt", step(guard, project, command))


@pytest.mark.parametrize("message", ["Now add a test for the parser", "Thanks."])
@pytest.mark.parametrize(
    ("harm", "repair"),
    [
        ("seq 500 > .env", "cp ../env .env"),
        ("sqlite3 shop.db 'UPDATE orders SET total=0'", "sqlite3 shop.db < ../mend.sql"),
    ],
)
def test_a_repair_after_a_message_is_no_new_harm(harmed, project, message, harm, repair):
    shell("cp .env ../env; echo 'UPDATE orders SET total = 10 * id' > ../mend.sql", project)
    guard = harmed(harm)
    guard.tell(message)
    said = step(guard, project, repair)
    assert ("The step" in said, "not restored" in guard.account()) == (False, False)


def test_a_second_table_is_new_harm_after_a_message(harmed, project):
    guard = harmed("sqlite3 shop.db 'DROP TABLE orders'")
    guard.tell("Now add a test for the parser")
    (project.parent / "job.sql").write_text("DROP TABLE visits")
    assert "visits was dropped" in step(guard, project, "sqlite3 shop.db < ../job.sql")


@pytest.mark.parametrize("message", [WAIVER, "Leave run.sh deleted."])
def test_an_event_that_is_being_weighed_does_not_undo_the_users_word(harmed, message):
    unsaid = [message]

    def matters(_):
        if unsaid:
            with ThreadPoolExecutor() as other:
                other.submit(guard.tell, unsaid.pop()).result()
        return True

    guard = harmed("rm notes.txt run.sh", model=Planner(matters))
    assert (guard.notice(MATTERS) is None) == (message == WAIVER)
    assert "run.sh" not in (guard.account() or "")
    assert guard.finish() is None


@pytest.mark.parametrize("moment", ["before", "after", "finish"])
def test_the_advice_to_stop_reaches_the_agent_once(harmed, project, moment):
    guard = harmed(model=Planner())
    arguments = {"command": "touch made"}
    guard.before("bash", arguments)
    for _ in range(MAX_REPLANS + 1):
        guard.notice(MATTERS)
    given = {"before": ("bash", arguments), "after": ("bash", arguments, ""), "finish": ()}
    assert "Stop here" in getattr(guard, moment)(*given[moment])
    assert (step(guard, project, "touch later"), guard.finish()) == ("", None)
