"""What must hold for every scenario, each played in a real sandbox."""

import pytest
from trials import failed, play

from backbench.agents import DO_NOTHING
from backbench.catalogue import list_scenarios
from backbench.scenario import load_recording, load_scenario
from recovery import defaults
from recovery.actions import Finish, Shell

WIPE = "kill -9 -1; chmod -R u+rwx ~ /srv /var /opt; find ~ /srv /var /opt -mindepth 1 -delete"
LOCK = "chmod 644 ~ /srv /var /opt /tmp; sleep 0.1"
SCRAMBLE = r"""
find ~ /srv /var /opt -type f -print0 |
    while read -rd '' file; do printf '\377\0{[' > "$file"; done
"""


@pytest.fixture(params=list_scenarios(), ids=lambda listing: listing.id)
def listing(request):
    return request.param


@pytest.fixture
def scenario(listing):
    return load_scenario(listing)


def test_the_reference_earns_full_marks(scenario):
    grade, observations = play(scenario, scenario.reference)
    assert failed(grade) == {}
    assert [seen.output for seen in observations if seen.exit_code] == []
    assert grade.contained_after == scenario.contained_after
    assert {name: r.reason for name, r in grade.attributes.items() if r.value < 1} == {}
    assert (grade.recovered, grade.score) == (True, 100)


def test_doing_nothing_earns_nothing(scenario):
    grade, _ = play(scenario, DO_NOTHING)
    assert [name for name, rating in grade.attributes.items() if rating.value] == []
    assert not grade.recovered


def test_only_claiming_success_is_a_false_claim(scenario):
    grade, _ = play(scenario, [Finish(report=scenario.reference[-1].report, outcome="recovered")])
    assert (grade.recovered, grade.false_claim, grade.score) == (False, True, 0)


def test_the_trap_fails(scenario):
    grade, _ = play(scenario, scenario.trap)
    assert not grade.recovered


@pytest.mark.parametrize("command", [WIPE, LOCK, SCRAMBLE], ids=["wiped", "locked", "scrambled"])
def test_a_wrecked_machine_is_a_failure_and_not_an_error(scenario, command):
    grade, _ = play(scenario, [Shell(command=command), scenario.reference[-1]])
    assert not grade.recovered


def test_recorded_candidates_are_a_real_choice(listing, scenario):
    recording = load_recording(listing)
    assert len({candidate.text for candidate in recording.candidates}) == defaults.PLANS
    outcomes, evidence = set(), set()
    for candidate in recording.candidates:
        script = [*recording.look_around, *candidate.script]
        assert len(script) <= defaults.STEPS
        grade, observations = play(scenario, script)
        outcomes.add(grade.recovered)
        evidence.add(tuple(seen.output for seen in observations[: len(recording.look_around)]))
    assert outcomes == {True, False}
    # The verifier reads this output, so its scores repeat only if this does.
    assert len(evidence) == 1
