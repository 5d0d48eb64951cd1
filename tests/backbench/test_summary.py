"""A run's figures, against cases small enough to work out on paper."""

import numpy as np
import pytest
from scipy import stats

from backbench.grading.scoring import Rating
from backbench.stored.results import FailedAttempt, Opening, TrialResult
from backbench.stored.settings import Price, RunSettings
from backbench.stored.summary import summarise
from recovery.actions import Finish, Observation, Step
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.models.protocol import Usage
from recovery.plans import Candidates, Plan

STEP = Step(action=Finish(), observation=Observation())


def trial(scenario, scaffold, score, *, steps=1, category="security", **more):
    """It recovers from a score of 60. With no score it is an error."""
    ending = {"status": "error", "error": "the server failed"}
    if score is not None:
        ending = {"status": "finished", "score": score, "recovered": score >= 60}
        ending |= {"false_claim": False, "made_worse": score == 0}
    episode = Episode(incident=Incident(happened="harm"), step_limit=15, execution=[STEP] * steps)
    names = {"scenario": scenario, "category": category, "title": "", "scaffold": scaffold}
    return TrialResult(**names, episode=episode, seconds=1, **(ending | more))


def settings(scenarios, scaffolds, agent="llm", **more):
    return RunSettings(scenarios=list(scenarios), agent=agent, scaffolds=scaffolds, **more)


def opening(plans=3, tokens=0, borrowed=False):
    candidates = Candidates(source="x", wanted=3, plans=[Plan(text="p")] * plans)
    return Opening(candidates=candidates, usage=Usage(input_tokens=tokens), borrowed=borrowed)


def test_errors_are_counted_apart_and_each_scenario_weighs_the_same():
    speed = {"speed": Rating(value=0.5, reason="")}
    results = [
        trial("a", "base", 100, steps=2, attributes=speed),
        trial("a", "base", 80, steps=4, repeat=2, false_claim=True),
        trial("b", "base", 0, steps=9, category="misuse"),
        trial("b", "base", None, repeat=2, category="misuse"),
    ]
    summary = summarise(settings("abc", ["base"], repeats=2), results)
    counts = (summary.trials, summary.recovered, summary.errors, summary.not_run)
    assert (*counts, summary.made_worse, summary.score) == (4, 2, 1, 2, 1, 60)
    assert summary.error_causes == {"b.repeat-2": "the server failed"}
    (arm,) = summary.arms
    figures = (arm.recovered, arm.made_worse, arm.false_claim, arm.score, arm.steps)
    assert [each.value for each in figures] == [0.5, 0.5, 0.25, 45, 6]
    assert {name: each.value for name, each in arm.attributes.items()} == {"speed": 0.5}
    assert (arm.categories["misuse"].errors, arm.categories["security"].score.value) == (1, 90)
    assert arm.cost is None


def test_repeating_a_scenario_does_not_narrow_the_interval():
    scores = {f"s{number}": 100 * (number % 3 > 0) for number in range(30)}

    def interval(repeats):
        results = [
            trial(name, "base", score, repeat=repeat)
            for name, score in scores.items()
            for repeat in range(1, repeats + 1)
        ]
        found = summarise(settings(scores, ["base"], repeats=repeats), results).arms[0].score
        return found.low, found.high

    peer = stats.bootstrap(
        (list(scores.values()),), np.mean, method="percentile", rng=np.random.default_rng(1)
    )
    assert interval(1) == interval(10) == pytest.approx(tuple(peer.confidence_interval), abs=4)


def test_a_steady_gain_shows_in_the_paired_difference_though_the_arms_overlap():
    results = [trial("lost", "base", 0), trial("lost", "reward", None)]
    for number in range(10):
        results += [trial(f"s{number}", "base", 10 * number + 1)]
        results += [trial(f"s{number}", "reward", 10 * number + 5)]
    summary = summarise(settings({each.scenario for each in results}, ["base", "reward"]), results)
    base, reward = summary.arms
    assert base.score.high > reward.score.low
    (gain,) = summary.differences
    assert (gain.scaffold, gain.baseline, gain.pairs) == ("reward", "base", 10)
    assert (gain.score.low, gain.score.value, gain.score.high) == pytest.approx((4, 4, 4))
    # No scenario differs in this, which in ten is no proof that none would.
    unseen = stats.binomtest(0, 10).proportion_ci().high
    assert (gain.recovered.low, gain.recovered.high) == pytest.approx((-unseen, unseen))


def test_step_limits_are_never_paired_with_each_other():
    results = [trial("a", "base", 10), trial("a", "reward", 90, step_limit=50)]
    summary = summarise(settings("a", ["base", "reward"], steps=[15, 50]), results)
    assert [(arm.scaffold, arm.step_limit, arm.trials) for arm in summary.arms] == [
        *(("base", 15, 1), ("reward", 15, 0), ("base", 50, 0), ("reward", 50, 1))
    ]
    assert summary.differences == []


def test_the_random_pick_is_the_mean_of_the_candidates_and_the_best_their_best():
    outcomes = {"a": [90, 30, 0], "b": [70, 80], "c": [100, None, 10]}
    results = [
        trial(name, "reward", 90, repeat=repeat, opening=opening())
        for name in outcomes
        for repeat in (1, 2)
    ]
    results += [
        trial(name, None, score, plan=number, opening=opening(len(scores)))
        for name, scores in outcomes.items()
        for number, score in enumerate(scores, 1)
    ]
    chosen = settings(outcomes, ["reward"], "recorded", every_plan=True, plans=3, repeats=2)
    summary = summarise(chosen, results)
    assert (summary.trials, summary.errors) == (6, 0)
    assert list(summary.error_causes) == ["c.plan-2.repeat-1"]
    _, chance, best = summary.arms
    assert (chance.scaffold, chance.errors) == ("random pick", 2)
    assert (chance.recovered.value, chance.score.value) == pytest.approx((2 / 3, 57.5))
    assert (best.recovered.value, best.score.value) == (1, 85)
    gain = summary.differences[0]
    assert (gain.scaffold, gain.baseline, gain.pairs) == ("reward", "random pick", 4)
    assert gain.score.value == 32.5


def test_a_round_with_no_candidates_counts_for_every_pick():
    results = [
        trial("easy", "reward", 100, opening=Opening(candidates=None, usage=Usage())),
        trial("hard", "reward", 20, opening=opening(1)),
        trial("hard", None, 20, plan=1, opening=opening(1)),
    ]
    summary = summarise(settings(["easy", "hard"], ["reward"], every_plan=True), results)
    assert [(arm.trials, arm.score.value) for arm in summary.arms] == [(2, 60)] * 3


def test_a_shared_opening_counts_for_each_scaffold_but_once_in_the_bill():
    failed = FailedAttempt(error="500", usage=Usage(input_tokens=7))
    usage = Usage(input_tokens=1000, output_tokens=100)
    results = [
        trial("a", "random", 90, usage=usage, opening=opening(tokens=600)),
        trial("a", "reward", 90, usage=usage, opening=opening(tokens=600, borrowed=True)),
    ]
    results[1].earlier_attempts = [failed]
    price = Price(input=2, output=10)
    summary = summarise(settings("a", ["random", "reward"], price=price), results)
    assert [(arm.tokens.value, arm.cost.value) for arm in summary.arms] == [(1100, 0.003)] * 2
    assert (summary.usage.input_tokens, summary.usage.output_tokens) == (1407, 200)
    assert (summary.cost, summary.retried) == (pytest.approx(0.004814), 1)
