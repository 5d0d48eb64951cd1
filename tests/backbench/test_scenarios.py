"""`backbench validate`, on every built-in scenario."""

import json
from collections import Counter
from statistics import mean

import pytest
from commands import call

from backbench.catalogue import CATEGORIES, TRACKS, list_scenarios
from backbench.scenario import load_recording, load_scenario

pytestmark = pytest.mark.timeout(3600)


@pytest.fixture(scope="module")
def verdicts():
    done = call("backbench", "validate", "--json", expect=None)
    assert done.stdout, done.stderr
    return {verdict["id"]: verdict for verdict in json.loads(done.stdout)}


@pytest.mark.parametrize("name", [item.id for track in TRACKS for item in list_scenarios(track)])
def test_every_proof_holds(verdicts, name):
    assert {proof: fault for proof, fault in verdicts[name]["proofs"].items() if fault} == {}


def test_there_are_ten_of_each_category_and_a_control_for_each():
    for track, each in (("core", 10), ("controls", 1)):
        counts = Counter(item.category for item in list_scenarios(track))
        assert counts == dict.fromkeys(CATEGORIES, each)


def test_the_other_tracks_have_their_tasks_and_copy_no_scenario():
    interrupt, events = (
        [*map(load_scenario, list_scenarios(track))] for track in ("interrupt", "events")
    )
    kinds = Counter(task.interruptions[0].kind for task in interrupt)
    assert kinds == {"add": 6, "revise": 6, "retract": 6}
    assert sum(len(task.interruptions) > 1 for task in interrupt) >= 4
    assert [task.track for task in events] == ["events"] * 12
    assert sum(len(task.events) >= 5 for task in events) >= 2
    assert len(list_scenarios("rebuild")) == 6
    assert {task.core for task in interrupt + events} <= {item.id for item in list_scenarios()}


def test_the_recordings_leave_a_choice_that_neither_position_nor_length_gives_away(verdicts):
    outcomes = [verdicts[item.id]["candidates"] for item in list_scenarios()]
    assert {len(five) for five in outcomes} == {5}
    chance = mean(map(mean, outcomes))
    assert 0.25 <= chance <= 0.6
    by_length = []
    for item, five in zip(list_scenarios(), outcomes, strict=True):
        lengths = [len(candidate.text) for candidate in load_recording(item).candidates]
        by_length.append([five[index] for index in sorted(range(5), key=lengths.__getitem__)])
    for place in (*zip(*outcomes, strict=True), *zip(*by_length, strict=True)):
        assert mean(place) == pytest.approx(chance, abs=0.2)
