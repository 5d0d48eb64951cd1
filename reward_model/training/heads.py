"""Fitting the heads on frozen features.

With little data, an adapter that starts under an untrained head mostly learns noise. Each head is
drawn towards where it started, so a few judgments adjust an earlier model and do not replace it.
"""

from collections.abc import Sequence

import torch
from rich.progress import Progress
from sklearn.linear_model import RidgeCV
from torch import Tensor, nn

from reward_model.groups import Contest
from reward_model.network import RewardNetwork, batches
from reward_model.rubric import Attribute
from reward_model.training.examples import Example, Examples, renumbered
from reward_model.training.loss import Contests

# Enough for a linear head, and it bounds the work that a kill can lose before the first checkpoint.
MAX_EXAMPLES = 500
PENALTIES = (10, 1, 0.3, 0.1, 0.03, 0.01, 0.003)
USUAL_PENALTY = 0.03
FOLDS = 4


def widen_raters(
    network: RewardNetwork, known: Sequence[Attribute], wanted: Sequence[Attribute]
) -> None:
    """Gives the network a rating for each wanted attribute, keeping those that it has learned."""
    if not wanted:
        return
    raters = nn.Linear(network.head.in_features, len(wanted))
    with torch.no_grad():
        for name, parameter in raters.named_parameters():
            parameter.zero_()
            if network.raters:
                parameter[[wanted.index(each) for each in known]] = getattr(network.raters, name)
    network.raters = raters


def fit_heads(network: RewardNetwork, examples: Examples, progress: Progress) -> None:
    items = sorted(examples.shuffled("heads")[:MAX_EXAMPLES], key=len)
    features = _features(network, examples, items, progress)

    folds: list[list[Contest]] = [[] for _ in range(FOLDS)]
    fold_of: dict[object, int] = {}
    for number, (item, contests) in enumerate(zip(items, renumbered(items), strict=True)):
        subject = item.family or item.situation or number
        folds[fold_of.setdefault(subject, len(fold_of) % FOLDS)] += contests
    start = network.head.weight.detach().cpu()[0]
    penalty = _choose_penalty(features, folds, start) if all(folds) else USUAL_PENALTY
    weights = _fit(features, [contest for fold in folds for contest in fold], start, penalty)
    with torch.no_grad():
        network.head.weight[0] = weights
        if network.raters:
            _fit_raters(network.raters, features, torch.cat([item.ratings for item in items]))


def _features(
    network: RewardNetwork, examples: Examples, items: list[Example], progress: Progress
) -> Tensor:
    """Each process fills in its own rows, and the sum has all. Gathering objects would pickle."""
    passes = [
        [encoded for item in some for encoded in item.inputs]
        for some in batches(items, len, network.tokens_per_pass)
    ]
    features = torch.zeros(sum(map(len, passes)), network.head.in_features)
    own = examples.own_share(list(zip(passes, features.split(list(map(len, passes))), strict=True)))
    with torch.no_grad():
        for inputs, rows in progress.track(own, description="Fitting the head"):
            rows.copy_(network.features(inputs))
    return examples.total(features).cpu()


def _choose_penalty(features: Tensor, folds: list[list[Contest]], start: Tensor) -> float:
    def held_out_loss(penalty: float) -> float:
        total = 0.0
        for fold in folds:
            others = [contest for other in folds if other is not fold for contest in other]
            total += Contests(fold).loss(features @ _fit(features, others, start, penalty)).item()
        return total

    return min(PENALTIES, key=held_out_loss)


def _fit(features: Tensor, contests: list[Contest], start: Tensor, penalty: float) -> Tensor:
    change, judged = torch.zeros_like(start, requires_grad=True), Contests(contests)
    optimizer = torch.optim.LBFGS([change], max_iter=100, line_search_fn="strong_wolfe")

    def penalised_loss() -> Tensor:
        optimizer.zero_grad()
        loss = judged.loss(features @ (start + change)) / len(contests)
        loss += penalty * change.square().sum()
        loss.backward()
        return loss

    optimizer.step(penalised_loss)
    return start + change.detach()


def _fit_raters(raters: nn.Linear, features: Tensor, ratings: Tensor) -> None:
    errors = ratings - raters(features.to(raters.weight.device)).cpu()
    for index, column in enumerate(errors.T):
        rated = ~column.isnan()
        if rated.sum() < 3:
            raters.bias[index] += column.nanmean().nan_to_num().item()
            continue
        ridge = RidgeCV(alphas=[10.0**power for power in range(6)])
        ridge.fit(features[rated].double(), column[rated].double())
        raters.weight[index] += raters.weight.new_tensor(ridge.coef_)
        raters.bias[index] += float(ridge.intercept_)
