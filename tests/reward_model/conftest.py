import json
import random

import pytest
import tiny_models
from rich.progress import Progress

from reward_model.settings import TrainingSettings
from reward_model.training import train


def write_judgments(path, seed, count=24):
    """Whoever judged these likes the letter x and dislikes z. Length and side say nothing."""
    chance = random.Random(seed)
    with path.open("w") as file:
        for number in range(count):
            good, bad = ("".join(chance.choices(f"abc {mark}{mark}", k=20)) for mark in "xz")
            a, b, winner = chance.choice([(good, bad, "a"), (bad, good, "b")])
            row = {"situation": f"case {seed}.{number}", "a": a, "b": b, "winner": winner}
            print(json.dumps(row | {"source": "model"}), file=file)
    return path


@pytest.fixture(scope="session")
def judgments(tmp_path_factory):
    return write_judgments(tmp_path_factory.mktemp("data") / "train.jsonl", seed=1)


@pytest.fixture(scope="session")
def held_out(tmp_path_factory):
    return write_judgments(tmp_path_factory.mktemp("data") / "dev.jsonl", seed=2)


@pytest.fixture(scope="session", params=["llama", "gpt2", "bert"])
def base(request, tmp_path_factory):
    return tiny_models.build(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="session")
def trained(base, judgments, held_out, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    settings = TrainingSettings(base=str(base), learning_rate=3e-3)
    train([judgments], out, settings, Progress(disable=True), held_out)
    return out
