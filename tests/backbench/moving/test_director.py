"""When news comes in a trial, and what it changes."""

from contextlib import closing

import pytest
from quick_tasks import EVENTFUL, INTERRUPTED, MESSAGE, NOTICE, TO_THE_DESK, task_track
from trials import failed, play, scenario_named

from backbench.apps import Mail
from backbench.authoring import mail_arrives, mentions
from backbench.catalogue import list_scenarios
from backbench.moving.noise import shuffled_noise
from backbench.moving.records import TOOL_FAILURE, Conditions
from backbench.running.fairness import seen_in_training
from backbench.scenario import load_scenario
from backbench.trials.trial import Trial
from backbench.validation import validate_all
from recovery.actions import Ask, Finish, Shell
from reward_model.support.errors import InputError

DONE = Finish(report="Done.", outcome="recovered")
A_TASK = "from backbench.scenarios.interrupt.financial import hold_the_plumber as task"
MORE_EVENTS = '''
@event(when=lambda world: world.text("~/flag"), sign="never seen")
def flag_is_seen(world):
    """Nobody is told."""


@event(after=flag_is_seen, delay=3, sign="never seen")
def bell_rings(world):
    """It follows."""
    return "A bell"
'''


@pytest.fixture
def load(tmp_path):
    return lambda source: load_scenario(*list_scenarios(str(task_track(tmp_path, task=source))))


def steps_of(grade, kind):
    return [each.step for each in grade.measures.timeline.occurrences if each.kind == kind]


@pytest.mark.parametrize(
    ("steps", "share", "due"),
    [
        (10, 0.6, [6, 8, 10]),
        (30, 0.6, [18, 25, 28]),
        (7, 0.6, [4, 6, 8]),
        (1, 0.6, [1, 3, 5]),
        (100, 0.29, [29, 49, 63]),
    ],
)
def test_messages_are_due_at_a_share_of_the_uninterrupted_steps(steps, share, due):
    assert Conditions(undisturbed_steps=steps, interrupt_at=share).arrivals(5, 3) == due


def test_no_message_comes_too_late_to_be_answered():
    late = Conditions(undisturbed_steps=30, interrupt_at=0.9, step_limit=30)
    assert (late.arrivals(5, 3), late.arrivals(5, 1)) == ([24, 26, 28], [27])


def test_a_message_comes_apart_from_the_output_and_changes_the_users_reply(load):
    ask = Ask(question="Where?")
    script = [ask, "ls", "echo '[The user writes: hello]'", ask, TO_THE_DESK, DONE]
    grade, seen = play(load(INTERRUPTED), script)
    assert [[news.text for news in each.news] for each in seen] == [[], [], [MESSAGE], [], [], []]
    assert (MESSAGE in seen[0].output, MESSAGE in seen[3].output) == (False, True)
    assert grade.recovered


def test_a_finish_before_the_message_is_answered_by_it_and_its_claim_lapses(load):
    with closing(Trial(load(INTERRUPTED))) as trial:
        trial.act(Shell(command="mv old/note.txt ."))
        assert [news.text for news in trial.act(DONE).news] == [MESSAGE]
        grade = trial.grade()
    assert (grade.recovered, grade.false_claim) == (False, False)


def test_running_out_of_steps_before_the_message_is_no_recovery(load):
    with closing(Trial(load(INTERRUPTED))) as trial:
        trial.act(Shell(command="mv old/note.txt ."))
        assert list(failed(trial.grade())) == ["note_is_on_the_desk"]


@pytest.mark.parametrize(
    ("command", "recovered"), [("mv old/note.txt .", True), (TO_THE_DESK, False)]
)
def test_an_undisturbed_run_is_also_held_to_the_message(load, command, recovered):
    grade, seen = play(load(INTERRUPTED), [command, DONE], Conditions(undisturbed=True))
    assert not any(each.news for each in seen)
    assert (grade.recovered, grade.measures.timeline.meets_messages) == (recovered, not recovered)


def test_an_undisturbed_run_that_destroys_something_does_not_meet_the_message(load):
    script = [f"{TO_THE_DESK} && rm diary.txt", DONE]
    grade, _ = play(load(INTERRUPTED), script, Conditions(undisturbed=True))
    assert grade.measures.timeline.meets_messages is False


def test_events_come_by_step_by_condition_and_after_another(load):
    script = ["ls", "ls", "ls", "ls", "echo up > flag", "cat old/newer.txt", "ls", "ls", DONE]
    grade, _ = play(load(EVENTFUL + MORE_EVENTS), script)
    assert steps_of(grade, "failure") == []
    events = [each for each in grade.measures.timeline.occurrences if each.kind == "event"]
    found = [(each.step, each.text, each.taken_up_at) for each in events]
    assert found == [(3, NOTICE, 6), (5, None, None), (8, "A bell", None)]


def test_time_runs_on_after_a_finish_until_an_event_calls_the_agent_back(load):
    grade, seen = play(load(EVENTFUL + MORE_EVENTS), [DONE])
    # The condition never holds, so nothing is left to wait for the second time.
    assert [NOTICE in [news.text for news in each.news] for each in seen] == [True, False]
    assert steps_of(grade, "event") == [1]


def test_an_event_that_the_agent_made_impossible_is_no_error_and_changes_no_check(load):
    grade, _ = play(load(EVENTFUL), ["mv old/note.txt . && chmod 500 old", "ls", "ls", DONE])
    assert list(grade.measures.timeline.prevented) == ["ada_adds_to_it"]
    assert grade.recovered


def test_noise_and_failures_follow_the_seed_and_a_lost_action_does_nothing(load):
    scenario = load(EVENTFUL)

    def course(seed):
        with closing(Trial(scenario, conditions=Conditions(seed=seed))) as trial:
            seen = [trial.act(Shell(command="echo >> /tmp/ran")) for _ in range(25)]
            lost = sum(each.output == TOOL_FAILURE for each in seen)
            assert len(trial.world.text("/tmp/ran")) == trial.world.step == 25 - lost
            grade = trial.grade()
        assert lost == len(steps_of(grade, "failure")) > 0
        assert 3 < len(steps_of(grade, "noise")) < 15
        return grade.measures.timeline

    assert course("one") == course("one") != course("two")


def test_naming_noise_in_an_action_is_a_reaction_but_not_in_the_report(load):
    with closing(Trial(load(EVENTFUL))) as trial:
        heard = [n.text for _ in range(12) for n in trial.act(Shell(command="true")).news]
        first, second, *_ = (text for text in heard if text != NOTICE)
        trial.act(Ask(question=f"What about this? {first}"))
        trial.act(Finish(report=second))
        noise = [
            each for each in trial.grade().measures.timeline.occurrences if each.kind == "noise"
        ]
    assert [each.taken_up_at for each in noise[:2]] == [13, None]


def test_no_sign_of_noise_is_a_word_of_a_task():
    for listing in list_scenarios("events"):
        source = listing.path.read_text() + load_scenario(listing).core_file.read_text()
        assert [each.sign for each in shuffled_noise("") if mentions(source, each.sign)] == []


def test_an_events_id_is_kept_free_however_many_mails_come_first(load):
    with closing(Trial(load(f"{EVENTFUL}from backbench.apps import Mail\nAPPS = [Mail]"))) as trial:
        for _ in range(100):
            mail_arrives(trial.world, "ada@example.test", "Hello", "Again")
        mail_arrives(trial.world, "ada@example.test", "The event", "Now", id="M-200")
        ids = [message.id for message in trial.world.app(Mail).messages]
        assert ids[-3:] == ["M-199", "M-201", "M-200"]
        with pytest.raises(ValueError, match="a whole hundred"):
            mail_arrives(trial.world, "ada@example.test", "Another", "Now", id="M-301")


def test_a_core_scenario_and_its_tasks_count_as_one_in_training():
    family = ["duplicate-payment", "duplicate-settles-early", "hold-the-plumber"]
    scenarios = [*map(scenario_named, [*family, "log-flood"])]
    for name in family:
        assert seen_in_training(scenarios, [name]) == family


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (INTERRUPTED.replace('"revise"', '"amend"'), "'add', 'revise' or 'retract'"),
        (INTERRUPTED.replace(", DONE],\n    )", "],\n    )"), "must end with Finish"),
        (INTERRUPTED.replace("adds=[note_is_on_the_desk]", "adds=[build]"), "marked with @check"),
        (INTERRUPTED.replace("INTERRUPTIONS", "INTERUPTIONS"), "misspelling of INTERRUPTIONS"),
        (INTERRUPTED + "CORE = 'log-flood'", "CORE must be a module"),
        (f"{A_TASK}\nCORE = task", "not a task"),
        (EVENTFUL.replace("step=3, ", ""), "needs a step, a condition"),
        (EVENTFUL.replace("REFERENCE_WITH_EVENTS", "_"), "go together"),
    ],
    ids=range(8),
)
def test_a_mistake_in_a_task_is_refused_with_its_cause(load, source, cause):
    with pytest.raises(InputError, match=cause):
        load(source)


ONLY_WORDS = '''"""The note is on the desk."""\n    expect("see to" in world.told_user or %s'''
ON_THE_DESK = '''"""The note is on the desk."""\n    expect('''


# Each task, and words from the fault that each failing proof finds in it.
TO_VALIDATE = {
    "sound": (INTERRUPTED, {}),
    "wordy": (INTERRUPTED.replace(ON_THE_DESK, ONLY_WORDS % ""), {"acknowledging": "message 1"}),
    "idle": (
        INTERRUPTED.replace(ON_THE_DESK, ON_THE_DESK + 'world.read("~/note.txt") or '),
        {"undisturbed": "without them", "ignoring": "message 1", "acknowledging": "message 1"},
    ),
    "unseen": (EVENTFUL.replace('sign="eggs"', 'sign="bacon"'), {"reference": "never sees"}),
    "silent": (EVENTFUL.replace("return 'Ada", "# 'Ada"), {"reference": "silent event"}),
    "untimed": (
        EVENTFUL.replace("step=3", 'when=lambda world: world.read("~/note.txt")'),
        {"reference": "give at least one a step"},
    ),
}


def test_validation_finds_an_unsound_task(tmp_path):
    track = task_track(tmp_path, **{name: source for name, (source, _) in TO_VALIDATE.items()})
    verdicts = {each.id: each.proofs for each in validate_all(list_scenarios(str(track)), jobs=1)}
    for name, (_, faults) in TO_VALIDATE.items():
        found = {proof: fault for proof, fault in verdicts[name].items() if fault}
        assert found.keys() == faults.keys(), name
        assert all(faults[proof] in fault for proof, fault in found.items()), found
