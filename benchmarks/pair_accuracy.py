"""How often the shipped model agrees with the development set, and whether the facts matter."""

import random
from pathlib import Path
from statistics import mean, quantiles

from reward_model import RewardModel
from reward_model.evaluation import Scorer, evaluate
from reward_model.preferences import read_records

DEVELOPMENT_SET = Path(__file__).parents[1] / "data/dev/mixed.jsonl"
RESAMPLES = 10_000


def interval(accuracies: list[float]) -> tuple[float, float]:
    """A 95% bootstrap interval. It resamples situations, as their pairs are not independent."""
    chance = random.Random(0)
    means = [mean(chance.choices(accuracies, k=len(accuracies))) for _ in range(RESAMPLES)]
    cuts = quantiles(means, n=40)
    return cuts[0], cuts[-1]


def main() -> None:
    model = RewardModel.load()
    records = list(read_records(DEVELOPMENT_SET))
    situations = [record.situation for record in records]
    another = dict(zip(situations, [*situations[1:], situations[0]], strict=True))
    scorers: dict[str, Scorer] = {
        "Reward model": model.score,
        "Reward model, shown the wrong situation": lambda s, plans: model.score(another[s], plans),
        "The longer plan": lambda _, plans: [len(plan) for plan in plans],
    }
    print("| Judge | Pair accuracy | 95% interval |\n| --- | --- | --- |")
    for name, score in scorers.items():
        accuracies = [evaluate(score, record.pairs()).accuracy for record in records]
        low, high = interval(accuracies)
        print(f"| {name} | {mean(accuracies):.2f} | {low:.2f}–{high:.2f} |")


if __name__ == "__main__":
    main()
