"""The `reward-model` command. Heavy libraries load inside the commands that need them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reward_model.settings import DEFAULT_BASE_LAYERS, TrainingSettings
from reward_model.support.terminal import command_group, progress_bar, run_commands

app = command_group("Train and evaluate reward models for recovery plans.")

PreferenceFile = Annotated[Path, Argument(help="JSON Lines of pairs or rankings.")]


@app.command()
def convert(file: PreferenceFile) -> None:
    """Print a file's judgments as pairs, in JSON Lines.

    Example: reward-model convert rankings.jsonl > pairs.jsonl
    """
    from reward_model.preferences import read_pairs

    for pair in read_pairs(file):
        print(pair.model_dump_json(ensure_ascii=True))


@app.command()
def train(
    files: Annotated[list[Path], Argument(help="JSON Lines of pairs or rankings.")],
    out: Annotated[Path, Option(help="A new or empty folder for the model.")],
    base: Annotated[str, Option(help="A hub name or a folder.")] = TrainingSettings.base,
    dev: Annotated[Path | None, Option(help="Held-out judgments to report accuracy on.")] = None,
    layers: Annotated[
        int | None,
        Option(
            min=1,
            help=f"Keep the lowest N layers: {DEFAULT_BASE_LAYERS} of the default base, "
            "all of any other.",
        ),
    ] = None,
    epochs: Annotated[int, Option(min=0, help="0 fits the head alone.")] = TrainingSettings.epochs,
    learning_rate: Annotated[float, Option(min=0)] = TrainingSettings.learning_rate,
    seed: int = TrainingSettings.seed,
) -> None:
    """Train a reward model on judgments.

    Example: reward-model train judgments.jsonl --out my-model
    """
    from reward_model import training

    settings = TrainingSettings(
        base=base, layers=layers, epochs=epochs, learning_rate=learning_rate, seed=seed
    )
    with progress_bar() as progress:
        training.train(files, out, settings, progress, dev)
    print(f"Saved the model in {out}")


@app.command("eval")
def evaluate(
    file: PreferenceFile,
    model: Annotated[Path | None, Option(help="A model folder; else the shipped model.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON only.")] = False,
) -> None:
    """Measure how often a model agrees with a file's judgments.

    Example: reward-model eval held-out.jsonl --model my-model
    """
    from reward_model import evaluation
    from reward_model.preferences import read_pairs

    pairs = read_pairs(file)

    from reward_model.model import RewardModel

    result = evaluation.evaluate(RewardModel.load(model).score, pairs)
    if as_json:
        print(result.model_dump_json())
    else:
        print(f"Pairs: {result.pairs}, of which ties: {result.ties}")
        print(f"Accuracy: {result.accuracy:.3f} (the longer plan: {result.length_accuracy:.3f})")


def main(arguments: list[str] | None = None) -> None:
    run_commands(app, arguments)
