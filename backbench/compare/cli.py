"""The commands that compare runs. Heavy libraries load inside them."""

import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Exit, Option

from backbench.limits import MAX_JOBS, MAX_REPLY_TOKENS
from recovery import defaults
from reward_model.options import AsJson, Host, Port
from reward_model.support.errors import InputError
from reward_model.support.terminal import resumable
from reward_model.support.text import printable

if TYPE_CHECKING:
    from backbench.compare.ratings import Ratings

_HOST, _PORT = "127.0.0.1", 8741


def register(app: typer.Typer) -> None:
    for command in (compare, ratings, export):
        app.command()(command)


def compare(
    runs: Annotated[list[Path], Argument(help="Runs. Each scaffold and step limit competes.")],
    out: Annotated[Path, Option(help="The comparison's folder. The same command again resumes.")],
    judge: Annotated[
        str | None, Option(help="A language model to ask; else the labelling page is served.")
    ] = None,
    source: Annotated[
        Literal["human", "model"] | None, Option(help="Who will use the page; else human.")
    ] = None,
    across_steps: Annotated[
        bool, Option("--across-steps", help="Also pair trials with unlike step limits.")
    ] = False,
    jobs: Annotated[int, Option(min=1, max=MAX_JOBS, help="Requests to the judge at once.")] = 1,
    max_tokens: Annotated[
        int, Option(min=1, max=MAX_REPLY_TOKENS, help="The limit on one reply of the judge.")
    ] = defaults.MAX_TOKENS,
    host: Host = _HOST,
    port: Port = _PORT,
    as_json: AsJson = False,
) -> None:
    """Have runs' trajectories judged in blind pairs, and rate them on the Elo scale.

    Example: backbench compare runs/first runs/second --judge openai:gpt-5 --out comparisons/one
    """
    if judge is None and (jobs, max_tokens) != (1, defaults.MAX_TOKENS):
        raise InputError("--jobs and --max-tokens are used only with --judge")
    if judge is not None and (source, host, port) != (None, _HOST, _PORT):
        raise InputError("--source, --host and --port are for the labelling page, not for --judge")

    from backbench.compare.folder import claimed
    from backbench.compare.pairing import pair_up
    from backbench.compare.records import Judge

    who = Judge(source=source or "human") if judge is None else Judge(source="model", model=judge)
    pairing = pair_up(runs, who, out, across_steps=across_steps)
    if judge is None:
        from backbench.compare.page import ask_raters
        from reward_model.support.serving import listen

        with listen(host, port) as listener, claimed(out, pairing.comparison):
            with redirect_stdout(sys.stderr if as_json else sys.stdout):
                ask_raters(pairing, out, listener)
            _conclude(out, as_json)
        return

    from backbench.compare.judge import ask_judge
    from recovery.models import open_model
    from recovery.models.protocol import ModelOptions

    model = open_model(judge, ModelOptions(max_tokens=max_tokens))
    with resumable(), claimed(out, pairing.comparison):
        ask_judge(pairing, out, model, judge, jobs)
        found = _conclude(out, as_json)
    if found.waiting:
        if found.rubric_judge and (error := found.rubric_judge.last_error):
            print(printable(f"The last error: {error}"), file=sys.stderr)
        print("The same command again asks about the pairs that are waiting.", file=sys.stderr)
        raise Exit(1)


def ratings(
    folder: Annotated[Path, Argument(help="A comparison's folder.")], as_json: AsJson = False
) -> None:
    """Fit and print a comparison's ratings from what has been judged so far.

    Example: backbench ratings comparisons/one
    """
    _conclude(folder, as_json)


def export(
    folders: Annotated[list[Path], Argument(help="Runs and comparisons.")],
    out: Annotated[Path, Option(help="A new file, for JSON Lines.")],
) -> None:
    """Write judgments, and the outcomes of plans that were carried out, as preference data.

    Example: backbench export runs/first comparisons/one --out pairs.jsonl
    """
    from backbench.compare import export as exporting

    sources = Counter(pair.source for pair in exporting.export(folders, out))
    counts = ", ".join(f"{source}: {count}" for source, count in sources.items())
    print(printable(f"Wrote {sources.total()} pairs to {out} ({counts})."))


def _conclude(folder: Path, as_json: bool) -> "Ratings":
    from backbench.compare.display import show_ratings
    from backbench.compare.folder import RATINGS_FILE, StoredComparison
    from backbench.compare.ratings import rate
    from reward_model.support.stored import write_stored

    found = rate(StoredComparison(folder))
    write_stored(found, folder / RATINGS_FILE)
    if as_json:
        print(found.model_dump_json(ensure_ascii=True))
    else:
        show_ratings(found)
    for warning in found.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    return found
