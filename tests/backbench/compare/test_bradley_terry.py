import choix
import numpy as np
import pytest

from backbench.compare.bradley_terry import ELO_SCALE, gaps_of, groups_of


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_agrees_with_choix_on_wins_and_ties(seed):
    chance = np.random.default_rng(seed)
    count = 2 + seed
    strengths, points, doubled = chance.normal(size=count), np.zeros((count, count)), []
    for _ in range(60 * count):
        a, b = chance.choice(count, 2, replace=False)
        won = chance.logistic() < strengths[a] - strengths[b]
        # choix has no ties: each game counts twice, and a tie once for each side.
        games = [(a, b), (b, a)] if chance.random() < 0.2 else [(a, b) if won else (b, a)] * 2
        doubled += games
        for winner, loser in games:
            points[winner, loser] += 0.5
    theirs = ELO_SCALE * choix.ilsr_pairwise(count, doubled, tol=1e-12)
    assert gaps_of(points) == pytest.approx(theirs[:, None] - theirs, abs=1e-5)


def test_ten_to_one_is_400_points_however_long_the_chain():
    points = np.diag([10.0] * 11, 1) + np.diag([1.0] * 11, -1)
    assert gaps_of(points)[0] == pytest.approx(400 * np.arange(12))
    assert gaps_of(np.array([[0, 1e5], [0.01, 0]]))[0, 1] == pytest.approx(2800)


def test_a_sweep_is_infinite_and_strangers_are_unknown():
    points = np.zeros((4, 4))
    points[0, 1] = points[1, 0] = points[2, 1] = 3
    assert groups_of(points) == [[2], [0, 1], [3]]
    np.testing.assert_equal(gaps_of(points)[0], [0, 0, -np.inf, np.nan])
