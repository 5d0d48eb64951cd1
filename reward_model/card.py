"""The model card: what a model learned from, and who labelled it."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from reward_model.evaluation import Evaluation
from reward_model.preferences import Pair
from reward_model.settings import TrainingSettings
from reward_model.support.templates import templates


def write_card(
    folder: Path,
    settings: TrainingSettings,
    data: Mapping[Path, Sequence[Pair]],
    dev: Path | None,
    result: Evaluation | None,
) -> None:
    files = [
        {
            "name": path.name,
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
            "situations": len({pair.situation for pair in pairs}),
            "sources": Counter(pair.source for pair in pairs),
        }
        for path, pairs in data.items()
    ]
    template = templates("reward_model").get_template("card.md")
    card = template.render(settings=asdict(settings), files=files, dev=dev, result=result)
    (folder / "README.md").write_text(card, "utf-8")
