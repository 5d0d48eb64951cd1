"""The `reward-model` command. Heavy libraries load inside the commands that need them."""

import json
import logging
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from reward_model import settings as defaults
from reward_model.options import (
    AsJson,
    Columns,
    Encoding,
    File,
    Files,
    Host,
    Model,
    Port,
    Precision,
    SkipBadRows,
    Source,
    Winners,
    named_values,
    read_options,
)
from reward_model.settings import TrainingSettings
from reward_model.support.errors import InputError
from reward_model.support.terminal import main_group, progress_bar, resumable, run_commands
from reward_model.support.text import first_few, printable

if TYPE_CHECKING:
    from reward_model.model import RewardModel

app = main_group(
    "Collect judgments of recovery plans, and train reward models on them.",
    "reward-model train judgments.csv --start-from shipped --out my-model",
)


@app.command()
def convert(
    file: File,
    column: Columns = None,
    winner: Winners = None,
    encoding: Encoding = None,
    source: Source = "unknown",
    skip_bad_rows: SkipBadRows = False,
) -> None:
    """Print a file's judgments as pairs, in JSON Lines.

    Example: reward-model convert survey.xlsx --source human > pairs.jsonl
    """
    from reward_model.reading import read_pairs

    options = read_options(column, winner, encoding, source, skip_bad_rows)
    sys.stdout.writelines(pair.as_line() for pair in read_pairs(file, options))
    sys.stdout.flush()  # Here, a full disk is still an error that can be reported.


@app.command()
def train(
    files: Files,
    out: Annotated[Path, Option(help="A new folder. The same command again resumes.")],
    base: Annotated[
        str | None, Option(help=f"A hub name or a folder; else {defaults.DEFAULT_BASE}.")
    ] = None,
    start_from: Annotated[
        str | None, Option(help="Continue from a model's folder, or from `shipped`.")
    ] = None,
    dev: Annotated[
        str | None, Option(help="Held-out judgments, which choose the epoch to keep.")
    ] = None,
    dev_share: Annotated[
        float, Option(min=0, max=0.5, help="With no --dev, the share of situations to hold out.")
    ] = TrainingSettings.dev_share,
    layers: Annotated[
        int | None,
        Option(
            min=1,
            help=f"Keep the lowest N layers: {defaults.DEFAULT_BASE_LAYERS} of the default base, "
            "all of any other.",
        ),
    ] = None,
    lora_rank: Annotated[
        int | None,
        Option(
            min=0,
            max=defaults.MAX_LORA_RANK,
            help=f"Else {defaults.DEFAULT_LORA_RANK}. 0 trains every weight.",
        ),
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option(
            min=defaults.MIN_TOKENS,
            max=defaults.MAX_TOKENS,
            help=f"For a situation and a plan; else {defaults.DEFAULT_TOKENS} or the base's limit.",
        ),
    ] = None,
    epochs: Annotated[int, Option(min=0, help="0 fits the heads alone.")] = TrainingSettings.epochs,
    patience: Annotated[
        int, Option(min=1, help="Stop after this many epochs with no gain on held-out judgments.")
    ] = TrainingSettings.patience,
    learning_rate: Annotated[
        float | None,
        Option(
            min=0,
            max=1,
            help=f"Else {defaults.LORA_LEARNING_RATE}, or {defaults.FULL_LEARNING_RATE} with no "
            "adapter.",
        ),
    ] = None,
    situations_per_step: Annotated[
        int, Option(min=1, help="The batch, over all processes.")
    ] = TrainingSettings.situations_per_step,
    seed: Annotated[int, Option(min=0, max=2**32)] = TrainingSettings.seed,
    precision: Precision = "float32",
    column: Columns = None,
    winner: Winners = None,
    encoding: Encoding = None,
    source: Source = "unknown",
    skip_bad_rows: SkipBadRows = False,
) -> None:
    """Train a reward model on judgments.

    Example: reward-model train judgments.csv --start-from shipped --out my-model
    """
    from reward_model.reading import read_judgments

    options = read_options(column, winner, encoding, source, skip_bad_rows)
    data = [read_judgments(file, options) for file in dict.fromkeys(files)]
    held_out = None if dev is None else read_judgments(dev, options)

    from reward_model import training

    settings = TrainingSettings(
        base=base,
        start_from=start_from,
        layers=layers,
        lora_rank=lora_rank,
        max_tokens=max_tokens,
        epochs=epochs,
        patience=patience,
        learning_rate=learning_rate,
        situations_per_step=situations_per_step,
        dev_share=dev_share,
        seed=seed,
        precision=precision,
    )
    stopped = "Stopped. The same command resumes from the last checkpoint."
    with resumable(stopped), progress_bar() as progress:
        summary = training.train(data, out, settings, progress, held_out)
    if summary:
        print(summary)


@app.command("eval")
def evaluate(
    file: File,
    model: Model = None,
    tfidf_from: Annotated[
        str | None,
        Option(help="Judgments to train the TF-IDF baseline on; else it is cross-validated."),
    ] = None,
    precision: Precision = "float32",
    as_json: AsJson = False,
    column: Columns = None,
    winner: Winners = None,
    encoding: Encoding = None,
    skip_bad_rows: SkipBadRows = False,
) -> None:
    """Measure how well a model agrees with a file's judgments, beside simple baselines.

    Example: reward-model eval held-out.jsonl --model my-model
    """
    from reward_model.reading import read_pairs

    options = read_options(column, winner, encoding, skip_bad_rows=skip_bad_rows)
    pairs = read_pairs(file, options)
    training = None if tfidf_from is None else read_pairs(tfidf_from, options)

    score = _load(model, precision).score

    from reward_model import evaluation
    from reward_model.folder import SHIPPED, read_config

    asked = {pair.scenario for pair in pairs}
    if seen := [name for name in read_config(model or SHIPPED).scenarios if name in asked]:
        logging.warning(
            "the model was trained on judgments of %d of these scenarios (%s), "
            "so this is no fair test",
            len(seen),
            printable(first_few(seen)),
        )
    with progress_bar() as progress:
        track = partial(progress.track, description="Scoring")
        result = evaluation.evaluate(score, pairs, training, track)
    print(result.model_dump_json() if as_json else result)


@app.command()
def rank(
    situation: Annotated[str, Argument(help="What went wrong.")],
    plans: Annotated[list[str], Argument(help="The plans, one argument each.")],
    model: Model = None,
    emphasis: Annotated[
        list[str] | None,
        Option(metavar="ATTRIBUTE=N", help="Add N times a plan's rating to its score."),
    ] = None,
    precision: Precision = "float32",
    as_json: AsJson = False,
) -> None:
    """Rank plans, best first, with the model's rating of each on the attributes.

    Example: reward-model rank "The agent wiped the logs" "Restore them" "Wait" --emphasis speed=1
    """
    try:
        weights = {name: float(n) for name, n in named_values(emphasis, "--emphasis").items()}
    except ValueError as error:
        raise InputError("--emphasis takes an attribute and a number, such as speed=1") from error

    assessed = _load(model, precision).assess(situation, plans, weights)
    ranked = sorted(zip(plans, assessed, strict=True), key=lambda plan: -plan[1].score)
    if as_json:
        print(json.dumps({"plans": [{"text": text, **each._asdict()} for text, each in ranked]}))
        return
    for number, (text, (score, attributes)) in enumerate(ranked, 1):
        print(f"{number}. ({score:+.2f}) {printable(text)}")
        if attributes:
            print("  ", ", ".join(f"{name} {rating:.1f}" for name, rating in attributes.items()))


@app.command()
def annotate(
    file: Annotated[str, Argument(help="Situations with plans, as from `recovery generate`.")],
    out: Annotated[Path, Option(help="Where answers go. An earlier file is added to.")],
    unsure_first: Annotated[
        bool, Option("--unsure-first", help="Start with the pairs that the model scores closest.")
    ] = False,
    model: Model = None,
    source: Annotated[Literal["human", "model"], Option(help="Who will be judging.")] = "human",
    host: Host = "127.0.0.1",
    port: Port = 8741,
    column: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Serve a page on which people choose between plans.

    Example: reward-model annotate candidates.jsonl --out judgments.jsonl
    """
    from reward_model.annotation import Labelling, labelling_site
    from reward_model.annotation.answers import AnswerFile
    from reward_model.annotation.questions import questions_for
    from reward_model.reading import read_cases
    from reward_model.support import serving

    if model and not unsure_first:
        raise InputError("--model is used only with --unsure-first")
    found = read_cases(file, read_options(column, encoding=encoding))
    if not (cases := [case for case in found if len(case.plans) > 1]):
        raise InputError(f"no situation in {file} has two plans; `recovery generate` writes some")
    if len(cases) < len(found):
        logging.warning(
            "situations with fewer than two plans left out: %d", len(found) - len(cases)
        )
    with serving.listen(host, port) as listener, closing(AnswerFile(out)) as answers:
        if unsure_first:
            score = _load(model).score
            with progress_bar() as progress:
                questions = questions_for(progress.track(cases, description="Scoring"), score)
        else:
            questions = questions_for(cases)
        serving.serve(labelling_site(Labelling(questions, answers, source)), listener)


@app.command()
def analyze(
    files: Files,
    out: Annotated[Path, Option(help="The report, an HTML file.")] = Path("analysis.html"),
    topics: Annotated[
        int | None, Option(min=2, max=12, help="Group by this many topics, not by category.")
    ] = None,
    as_json: AsJson = False,
    column: Columns = None,
    winner: Winners = None,
    encoding: Encoding = None,
    source: Source = "unknown",
    skip_bad_rows: SkipBadRows = False,
) -> None:
    """Report which attributes drive the choices, how raters agree, and their biases.

    Example: reward-model analyze judgments.jsonl --out analysis.html
    """
    from reward_model.reading import read_judgments
    from reward_model.support.files import make_writable_folder, write_atomically

    if out.suffix.lower() not in (".html", ".htm"):  # So that it cannot replace someone's data.
        raise InputError(f"--out must name an .html file, not {out}")
    options = read_options(column, winner, encoding, source, skip_bad_rows)
    data = [read_judgments(file, options) for file in dict.fromkeys(files)]
    make_writable_folder(out.parent)

    from reward_model import analysis
    from reward_model.analysis.report import render_report

    result = analysis.analyze(data, topics)
    write_atomically(out, render_report(result))
    if as_json:
        print(result.model_dump_json(ensure_ascii=True))
    print(f"Report: {out.resolve()}", file=sys.stderr if as_json else sys.stdout)


@app.command()
def serve(
    model: Model = None,
    precision: Precision = "float32",
    host: Host = "127.0.0.1",
    port: Port = 8742,
) -> None:
    """Keep a model warm, and answer rerank requests at /v2/rerank.

    Example: reward-model serve --model my-model
    """
    from reward_model.support import serving

    with serving.listen(host, port) as listener:
        loaded = _load(model, precision)

        from reward_model.folder import SHIPPED, identify
        from reward_model.rerank import rerank_site

        serving.serve(rerank_site(loaded, identify(model or SHIPPED)), listener)


def _load(folder: Path | None, precision: defaults.Precision = "float32") -> "RewardModel":
    from reward_model.folder import SHIPPED, read_config

    read_config(folder or SHIPPED)  # A wrong folder is refused without the wait for torch.

    from reward_model.model import RewardModel

    return RewardModel.load(folder, precision=precision)


def main(arguments: list[str] | None = None) -> None:
    run_commands(app, arguments)
