"""Bradley–Terry fine-tuning: first the head on frozen features, then head and adapter together."""

import logging
import math
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from rich.progress import Progress

from reward_model.card import write_card
from reward_model.encoding import Encoded
from reward_model.evaluation import evaluate
from reward_model.groups import Group, group_by_situation
from reward_model.loss import bradley_terry
from reward_model.model import ModelConfig, RewardModel
from reward_model.network import PLANS_PER_PASS, RewardNetwork
from reward_model.preferences import read_pairs
from reward_model.settings import DEFAULT_BASE, DEFAULT_BASE_LAYERS, TrainingSettings
from reward_model.support.errors import InputError
from reward_model.support.files import atomic_folder, make_writable_folder

log = logging.getLogger(__name__)

Example = tuple[list[Encoded], Group]


def train(
    files: Sequence[Path],
    out: Path,
    settings: TrainingSettings,
    progress: Progress,
    dev: Path | None = None,
) -> None:
    data = {path: read_pairs(path) for path in files}
    dev_pairs = read_pairs(dev) if dev else []
    groups = group_by_situation((p for pairs in data.values() for p in pairs), PLANS_PER_PASS)
    if shared := {pair.situation for pair in dev_pairs} & {group.situation for group in groups}:
        raise InputError(f"{len(shared)} situation(s) of {dev} are also in the training files")
    if dev and all(pair.winner == "tie" for pair in dev_pairs):
        raise InputError(f"every judgment in {dev} is a tie, so it can measure nothing")
    make_writable_folder(out)
    make_writable_folder(out.resolve().parent)  # The model is put together there.
    if any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose a new folder")

    if Path(settings.base).exists():
        settings = replace(settings, base=str(Path(settings.base).resolve()))
    if settings.layers is None and settings.base == DEFAULT_BASE:
        settings = replace(settings, layers=DEFAULT_BASE_LAYERS)
    torch.manual_seed(settings.seed)
    model = RewardModel(
        ModelConfig(base=settings.base, layers=settings.layers, lora_rank=settings.lora_rank)
    )
    examples = [(model._encoder.encode(group.situation, group.plans), group) for group in groups]
    _warn_of_cuts(examples)
    _fit_head(model._network, examples, settings, progress)
    _fine_tune(model._network, examples, settings, progress)

    result = evaluate(model.score, dev_pairs) if dev else None
    if result:
        progress.console.print(f"Pair accuracy on {dev}: {result.accuracy:.3f}")
    with atomic_folder(out.resolve()) as folder:
        model._save(folder)
        write_card(folder, settings, data, dev, result)


def _warn_of_cuts(examples: Sequence[Example]) -> None:
    inputs = [encoded for group_inputs, _ in examples for encoded in group_inputs]
    if cut := sum(encoded.situation_was_cut or encoded.plan_was_cut for encoded in inputs):
        log.warning("%d of %d inputs are too long and lose their middle", cut, len(inputs))


def _fit_head(
    network: RewardNetwork,
    examples: Sequence[Example],
    settings: TrainingSettings,
    progress: Progress,
) -> None:
    """With little data, an adapter that starts under an untrained head mostly learns noise."""
    rows: list[torch.Tensor] = []
    pairs: list[tuple[int, int, float]] = []
    with torch.no_grad():
        for inputs, group in progress.track(examples, description="Fitting the head"):
            pairs += [(len(rows) + a, len(rows) + b, target) for a, b, target in group.pairs]
            rows += network.features(inputs)
    features = torch.stack(rows)
    optimizer = torch.optim.LBFGS(
        network.head.parameters(), max_iter=200, line_search_fn="strong_wolfe"
    )

    def penalised_loss() -> torch.Tensor:
        optimizer.zero_grad()
        loss = bradley_terry(network.head(features).squeeze(-1), pairs) / len(pairs)
        loss += settings.head_penalty * network.head.weight.square().sum()
        loss.backward()
        return loss

    optimizer.step(penalised_loss)
    optimizer.zero_grad()


def _fine_tune(
    network: RewardNetwork,
    examples: Sequence[Example],
    settings: TrainingSettings,
    progress: Progress,
) -> None:
    """The network stays in eval mode: dropout is slow on a CPU and blurs score differences."""
    size = settings.situations_per_step
    steps = settings.epochs * math.ceil(len(examples) / size)
    warm_up = max(1, steps // 10)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=settings.learning_rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
    )
    shuffler = random.Random(settings.seed)
    for epoch in range(1, settings.epochs + 1):
        order = shuffler.sample(examples, len(examples))
        total = 0.0
        for start in progress.track(range(0, len(order), size), description=f"Epoch {epoch}"):
            batch = order[start : start + size]
            pair_count = sum(len(group.pairs) for _, group in batch)
            for inputs, group in batch:
                loss = bradley_terry(network(inputs), group.pairs)
                (loss / pair_count).backward()
                total += loss.item()
            if not math.isfinite(total):
                raise InputError("training diverged; lower --learning-rate")
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        mean = total / sum(len(group.pairs) for _, group in order)
        progress.console.print(f"Epoch {epoch}: loss {mean:.3f}")
