"""The model card: what a model learned from, who labelled it, and how well it does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from reward_model.evaluation import Evaluation
from reward_model.reading import Judgments
from reward_model.settings import TrainingSettings
from reward_model.support.files import write_atomically
from reward_model.support.templates import templates
from reward_model.training.checkpoint import History

CARD_FILE = "README.md"


def write_card(
    folder: Path,
    settings: TrainingSettings,
    data: Sequence[Judgments],
    dev: Judgments | None,
    cuts: list[str],
    history: History,
    result: Evaluation | None,
    scenarios: Sequence[str],
) -> None:
    every = [*data, dev] if dev else data
    notes = [f"{file.name}: {note}" for file in every for note in file.notes] + cuts
    if scenarios:
        notes.append(
            "It has learned from judgments of these benchmark scenarios, which are therefore no "
            f"fair test of it: {', '.join(scenarios)}"
        )
    files = [
        {
            "name": file.name.replace("|", "\\|") + " (held out)" * (file is dev),
            "sha256": file.sha256,
            "situations": len({pair.question for pair in file.pairs}),
            "sources": Counter(pair.source for pair in file.pairs),
        }
        for file in every
    ]
    card = templates("reward_model").get_template("card.md")
    text = card.render(
        settings=asdict(settings),
        files=files,
        notes=notes,
        history=history,
        result=result,
    )
    write_atomically(folder / CARD_FILE, text + "\n")
