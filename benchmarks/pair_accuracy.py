"""How often the shipped model agrees with a split of the corpus, and whether the facts matter."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from corpus import GROUPS, pairs_of, rows_of
from plan_only import plan_only_model

from reward_model import RewardModel
from reward_model.baselines import length_gaps, tfidf_gaps
from reward_model.evaluation import agreement, score_gaps
from reward_model.intervals import Array, Estimate, mean_of
from reward_model.preferences import Pair


def both_halves(gaps: Array, pairs: Sequence[Pair]) -> Estimate | None:
    """A judge that ignores the facts gets none of these, and one that guesses a quarter."""
    couples = defaultdict(list)
    for gap, pair in zip(gaps, pairs, strict=True):
        couples[pair.subject].append(gap * (2 * pair.target - 1) > 0)
    return mean_of([all(halves) for halves in couples.values()], list(couples))


def lead(gaps: Array, others: Array, pairs: Sequence[Pair]) -> Estimate | None:
    truth = np.array([2 * pair.target - 1 for pair in pairs])
    gains = (np.sign(gaps) - np.sign(others)) * truth / 2
    return mean_of(gains, [pair.subject for pair in pairs], lowest=-1)


def main() -> None:
    rows = rows_of(sys.argv[1] if sys.argv[1:] else "test")
    groups = {name: pairs_of([r for r in rows if r["kind"] in k]) for name, k in GROUPS.items()}
    model, training = RewardModel.load(), pairs_of(rows_of("train"))
    judges: dict[str, Callable[[list[Pair]], Array]] = {
        "Reward model": lambda pairs: score_gaps(model.score, pairs)
    }
    if plan_only := plan_only_model():
        judges["Plan-only model"] = lambda pairs: score_gaps(plan_only, pairs)
    judges["TF-IDF of the plan"] = lambda pairs: tfidf_gaps(pairs, training)
    judges["The longer plan"] = length_gaps

    print("| Judge | Pair accuracy | Top-1 | Fact swaps | Both halves | Other contrasts |")
    print("| --- | --- | --- | --- | --- | --- |")
    found = {}
    for name, judge in judges.items():
        gaps = found[name] = {group: judge(pairs) for group, pairs in groups.items()}
        ranked, swap, flaw = (agreement(gaps[group], pairs) for group, pairs in groups.items())
        both = both_halves(gaps["swap"], groups["swap"])
        cells = (name, ranked.accuracy, ranked.top_1, swap.accuracy, both, flaw.accuracy)
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if plan_only:
        ours, theirs = found["Reward model"], found["Plan-only model"]
        ranked_lead, swap_lead, flaw_lead = (lead(ours[g], theirs[g], groups[g]) for g in groups)
        print(f"| Lead over plan-only, paired | {ranked_lead} | | {swap_lead} | | {flaw_lead} |")


if __name__ == "__main__":
    main()
