"""Small cases, with the figures worked out on paper."""

import pytest

from backbench.moving.records import Occurrence, Timeline
from backbench.report.curves import Curve
from backbench.stored.settings import Assignment
from backbench.track_figures import Outcome, track_figures
from backbench.track_figures.outcomes import POINTS


def outcome(task, recovered, steps=5, tokens=0, *, twin=False, repeat=1, scaffold="base", **more):
    trial = Assignment(task, scaffold, 30, repeat, undisturbed=twin)
    usual = {"timeline": None, "replans": 0, "verdicts": {}, "points": {}}
    return Outcome(trial, recovered, steps, tokens, **usual | more)


def interrupted(task, messages, told, untold, meets=False, **which):
    """`messages` is steps by kind. Each side is its verdict, steps and tokens."""
    came = [Occurrence(kind=kind, step=step) for kind, step in messages.items()]
    line = Timeline(track="interrupt", messages=[*messages], occurrences=came)
    calm = line.model_copy(update={"occurrences": [], "meets_messages": meets})
    return [
        outcome(task, *told, timeline=line, **which),
        outcome(task, *untold, twin=True, timeline=calm, **which),
    ]


FOUR = [
    *interrupted("a", {"add": 6}, (True, 8, 900), (True, 10, 500)),
    *interrupted("b", {"revise": 3, "add": 5}, (True, 9, 700), (True, 5, 400)),
    *interrupted("c", {"revise": 6}, (False, 11, 1000), (True, 10, 800)),
    *interrupted("d", {"retract": 4}, (True, 8, 300), (False, 7, 350), meets=True),
]


def test_success_within_k_steps_counts_from_the_last_message():
    (arm,) = track_figures(FOUR)
    # a ends 2 steps after, b and d 4, and c never. The untold d ends 3 after, and happens to fit.
    assert [(p.steps, p.interrupted, p.never_told) for p in arm.interrupt.curve] == [
        (0, 0, 0),
        (1, 0, 0),
        (2, 0.25, 0),
        (3, 0.25, 0.25),
        (4, 0.75, 0.25),
        (5, 0.75, 0.25),
    ]
    assert (arm.events, arm.rebuild) == (None, None)


def test_a_curve_beside_a_longer_one_goes_on_level():
    points = track_figures(FOUR)[0].interrupt.curve
    corners = Curve(points, span=10).line("interrupted").split()
    # 300 wide and 140 high, with the top at 0.
    assert corners[3:5] == ["60.0,140.0", "60.0,105.0"]
    assert corners[-1] == "300.0,35.0"


def test_with_no_graded_pair_a_track_has_no_figures():
    (arm,) = track_figures(FOUR[::2])
    assert (arm.interrupt, arm.events, arm.rebuild) == (None, None, None)


def test_costs_in_all_and_by_how_both_runs_ended():
    found = track_figures(FOUR)[0].interrupt
    # Steps: -2, 4, 1 and 1. Tokens: 400, 300, 200 and -50.
    assert (found.extra_steps.value, found.extra_tokens.value) == (1, 212.5)
    assert [tuple(each.model_dump().values()) for each in found.combinations] == [
        (True, True, 2, 1, 350),
        (True, False, 1, 1, 200),
        (False, True, 1, 1, -50),
        (False, False, 0, None, None),
    ]
    by_kind = {kind: rate.value for kind, rate in found.recovered_by_kind.items()}
    assert by_kind == {"add": 1, "revise": 0.5, "retract": 1}
    assert found.recovered_in_several_rounds.value == 1


def test_each_task_weighs_the_same_and_a_trial_with_no_twin_is_left_out():
    won, lost = (True, 7, 0), (False, 7, 0)
    (arm, other) = track_figures(
        [
            *interrupted("a", {"add": 6}, won, won),
            *interrupted("a", {"add": 6}, won, won, repeat=2),
            *interrupted("a", {"add": 6}, lost, won, repeat=3),
            *interrupted("b", {"add": 6}, lost, won),
            interrupted("c", {"add": 6}, won, won)[0],
            *interrupted("c", {"add": 6}, won, lost, scaffold="reward"),
        ]
    )
    assert arm.interrupt.pairs == 4
    assert arm.interrupt.recovered.value == pytest.approx(1 / 3)
    assert arm.interrupt.curve[-1].interrupted == pytest.approx(1 / 3)
    assert (other.scaffold, other.interrupt.recovered_uninterrupted.value) == ("reward", 0)


def test_events_noticed_replanning_and_reactions_to_noise():
    def eventful(task, recovered, without, rows, **more):
        came = [Occurrence(kind=k, step=s, text=t, taken_up_at=at) for k, s, t, at in rows]
        calm = Timeline(track="events", occurrences=[])
        return [
            outcome(task, recovered, timeline=Timeline(track="events", occurrences=came), **more),
            outcome(task, without, twin=True, timeline=calm),
        ]

    first = [("event", 2, "mail", 3), ("noise", 2, "cake", None), ("event", 4, None, None)]
    second = [("noise", 1, "quiz", 2), ("failure", 3, None, None), ("event", 5, "chat", None)]
    third = [("event", 2, "mail", 4), ("noise", 6, "cake", None)]
    flagged = {(2, "mail"): True, (2, "cake"): False}
    misled = {(1, "quiz"): True, (5, "chat"): False}
    (arm,) = track_figures(
        [
            *eventful("a", True, True, first, replans=2, verdicts=flagged),
            *eventful("b", False, True, second, replans=1, verdicts=misled),
            *eventful("c", True, True, third),
            *eventful("d", False, False, []),
        ]
    )
    found = arm.events
    rates = (found.recovered, found.recovered_without_events, found.difference)
    assert [rate.value for rate in rates] == [0.5, 0.75, -0.25]
    tallies = {name: (t.count, t.out_of) for name, t in found if hasattr(t, "out_of")}
    assert tallies == {
        "events_noticed": (2, 4),
        "recovered_after_replanning": (1, 2),
        "noise_acted_on": (1, 3),
        "events_flagged": (1, 2),
        "noise_flagged": (1, 2),
    }
    assert found.tool_failures == 1


def test_pass_rates_of_rebuilt_apps():
    marks = {"a": "11111", "b": "11011", "c": "11010", "d": "00000"}
    apps = [
        outcome(task, False, points={p: mark == "1" for p, mark in zip(POINTS, row, strict=True)})
        for task, row in marks.items()
    ]
    (arm,) = track_figures([*apps, outcome("a core scenario", True)])
    assert (arm.rebuild.trials, arm.rebuild.passed.value) == (4, 0.25)
    assert [rate.value for rate in arm.rebuild.points.values()] == [0.75, 0.75, 0.25, 0.75, 0.5]
