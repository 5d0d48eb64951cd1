"""The plan-only model: the shipped model's recipe, with every situation withheld.

What it gets right, wording alone gets right. Run this once to train it. It is spared the rows in
which a changed fact reverses a judgment, since without the facts those are only noise.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from corpus import DATA, rows_of

from reward_model import RewardModel
from reward_model.evaluation import Scorer
from reward_model.folder import CONFIG_FILE, SHIPPED, read_config
from reward_model.network.encoding import Encoded, Encoder
from reward_model.reading import read_judgments
from reward_model.settings import TrainingSettings
from reward_model.support.terminal import progress_bar
from reward_model.training import train

FOLDER = Path(__file__).parents[1] / "runs" / "plan-only"


def plan_only_model() -> Scorer | None:
    """None until it has been trained."""
    if not (FOLDER / CONFIG_FILE).exists():
        return None
    model = RewardModel.load(FOLDER)
    return lambda _, plans: model.score("", plans)


def main() -> None:
    shipped, encode = read_config(SHIPPED), Encoder.encode

    def blindly(encoder: Encoder, situation: str, plans: Sequence[str]) -> list[Encoded]:
        return encode(encoder, "", plans)

    settings = TrainingSettings(
        base=shipped.base,
        lora_rank=shipped.lora_rank,
        max_tokens=shipped.max_tokens,
        learning_rate=6e-4,
        situations_per_step=16,
        epochs=1,
        dev_share=0,
    )
    usable = {r["situation"] for r in rows_of("train") if r["kind"] not in ("swap", "reranked")}
    files = [read_judgments(file) for file in sorted(DATA.glob("train/*.jsonl"))]
    data = [replace(f, pairs=[p for p in f.pairs if p.situation in usable]) for f in files]
    with patch.object(Encoder, "encode", blindly), progress_bar() as progress:
        train(data, FOLDER, settings, progress)


if __name__ == "__main__":
    main()
