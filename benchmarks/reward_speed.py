"""Ranking and training speed, beside a plain transformers batch and TRL.

All use the default base's lowest 18 layers in float32, and train a rank-8 LoRA adapter.
"""

import multiprocessing
import random
import resource
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import median

import torch
from accelerate import Accelerator
from peft import LoraConfig
from rich.progress import Progress
from speed import seconds
from trl_peer import TrlModel

from reward_model import RewardModel
from reward_model.folder import ModelConfig
from reward_model.network import assembly
from reward_model.preferences import Pair
from reward_model.settings import (
    DEFAULT_BASE,
    DEFAULT_BASE_LAYERS,
    DEFAULT_LORA_RANK,
    TrainingSettings,
)
from reward_model.training.checkpoint import Checkpoint
from reward_model.training.examples import Examples
from reward_model.training.fine_tuning import FineTuning

PLAN_TOKENS = 120
REPEATS = 3
# One token each.
WORDS = ("file", "copy", "user", "backup", "restore", "stop", "the", "and", "log", "key")
CHANCE = random.Random(0)


def text(tokens: int) -> str:
    return " ".join(CHANCE.choices(WORDS, k=tokens))


def judgments(situations: int, plans: int, tokens: int = 400) -> list[Pair]:
    return [
        Pair(situation=situation, a=a, b=b, winner="a")
        for situation in map(text, [tokens] * situations)
        for a, b in combinations([text(PLAN_TOKENS) for _ in range(plans)], 2)
    ]


def floor_seconds(network: torch.nn.Module, tokens: int) -> float:
    """The linear layers' matrix products alone, with the situation read once."""
    layers = [m for m in network.modules() if isinstance(m, torch.nn.Linear)]
    inputs = {layer.in_features: torch.randn(tokens, layer.in_features) for layer in layers}
    return seconds(lambda: [layer(inputs[layer.in_features]).shape for layer in layers])


@torch.inference_mode()
def ranking() -> None:
    # With no adapter, as after loading, which merges it.
    config = ModelConfig(base=DEFAULT_BASE, layers=DEFAULT_BASE_LAYERS, lora_rank=0)
    ours = RewardModel(*assembly.build(config, "float32"), attributes=[])
    plain = TrlModel(DEFAULT_BASE, num_hidden_layers=DEFAULT_BASE_LAYERS)
    print("| Situation | Ours | Plain batch | Ratio | Floor |\n| --- | --- | --- | --- | --- |")
    for tokens in (400, 1500):
        situation, plans = text(tokens), [text(PLAN_TOKENS) for _ in range(5)]
        batch = plain.tokenizer(
            [f"Situation:\n{situation}\n\nRecovery plan:\n{p}\n" for p in plans]
        )
        rounds = [
            (
                seconds(partial(ours.score, situation, plans)),
                seconds(partial(plain.network, torch.tensor(batch["input_ids"]), use_cache=False)),
                floor_seconds(plain.network, tokens + 5 * PLAN_TOKENS),
            )
            for _ in range(REPEATS)
        ]
        own, peer, floor = map(median, zip(*rounds, strict=True))
        print(
            f"| {tokens} tokens | {own:.2f} s | {peer:.2f} s | {peer / own:.1f}× | {floor:.2f} s |"
        )


def our_rate(pairs: list[Pair]) -> float:
    encoder, network = assembly.build(
        ModelConfig(base=DEFAULT_BASE, layers=DEFAULT_BASE_LAYERS), "float32"
    )
    examples = Examples(pairs, encoder, [], Accelerator(cpu=True))
    with tempfile.TemporaryDirectory() as folder:
        settings, checkpoint = (
            TrainingSettings(epochs=1, learning_rate=2e-4),
            Checkpoint(Path(folder), ""),
        )
        tuning = FineTuning(network, examples, None, settings, checkpoint, Progress(disable=True))
        return len(pairs) / seconds(tuning.run)


def trl_rate(batch: int, checkpointing: bool) -> float:
    pairs = judgments(8, 2)
    trainer = TrlModel(DEFAULT_BASE, num_hidden_layers=DEFAULT_BASE_LAYERS).trainer(
        pairs,
        LoraConfig(r=DEFAULT_LORA_RANK, target_modules="all-linear", task_type="SEQ_CLS"),
        num_train_epochs=1,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=8 // batch,
        activation_checkpointing=checkpointing,
    )
    return len(pairs) / seconds(trainer.train)


def with_peak_gigabytes(work: Callable[[], float]) -> tuple[float, float]:
    return work(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def training() -> None:
    runs: dict[str, Callable[[], float]] = {
        "TRL: batch 8 with checkpointing, its default": partial(trl_rate, 8, True),
        "TRL: batch 1": partial(trl_rate, 1, False),
        "TRL: batch 4": partial(trl_rate, 4, False),
        "Ours: one pair a situation": partial(our_rate, judgments(8, 2)),
        "Ours: ten pairs of five plans": partial(our_rate, judgments(4, 5)),
        "Ours: the same, with 1,500 tokens": partial(our_rate, judgments(2, 5, 1500)),
    }
    results = {}
    for name, work in runs.items():
        # A process each, so that the peak is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[name] = pool.submit(with_peak_gigabytes, work).result()
    best = max(rate for name, (rate, _) in results.items() if name.startswith("TRL"))
    print("| Trainer | Pairs a second | To TRL's best | Peak memory |\n| --- | --- | --- | --- |")
    for name, (rate, peak) in results.items():
        ratio = "" if "1,500" in name else f"{rate / best:.1f}×"
        print(f"| {name} | {rate:.2f} | {ratio} | {peak:.1f} GB |")


def shipped_ranking() -> None:
    model = RewardModel.load()
    print("| Situation | Each of five plans | Seconds |\n| --- | --- | --- |")
    for situation, plan in ((130, 45), (400, 120)):
        work = partial(model.score, text(situation), [text(plan) for _ in range(5)])
        print(f"| {situation} | {plan} | {median(seconds(work) for _ in range(REPEATS)):.1f} |")


if __name__ == "__main__":
    # First, since a new process starts with its parent's peak.
    training()
    print()
    ranking()
    print()
    shipped_ranking()
