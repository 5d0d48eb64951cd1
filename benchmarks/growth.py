"""How time and memory grow when a job is ten times its usual size. Linear growth gives 10×.

Time is this process's CPU time, and memory is how far its resident size rises during the job.

To add a job, write a function that takes a folder and a scale, puts its input there, and returns
the work to measure, and list it in `JOBS`. Arguments choose the jobs whose names contain them.
"""

import ctypes
import gc
import json
import logging
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import datasets
import openpyxl
import torch
from rich.console import Console
from rich.progress import Progress

from reward_model.analysis import analyze
from reward_model.annotation.questions import questions_for
from reward_model.evaluation import evaluate
from reward_model.preferences import Pair
from reward_model.reading import Judgments, read_cases, read_pairs
from reward_model.rubric import RUBRIC
from reward_model.settings import TrainingSettings
from reward_model.training import train

Work = Callable[[], object]
Job = Callable[[Path, int], Work]

# Past this the script fails. It leaves room for sorting and for noise.
LINEAR = 20
# About as many as the paper collected.
JUDGMENTS = 1000
# Less than this can come out of memory that the process already has.
LEAST_MB = 5
TINY_BASE = Path(__file__).parents[1] / "tests/samples/reward-model-v1/base"


@cache
def judgments(scale: int) -> list[dict[str, Any]]:
    chance, words = random.Random(0), [f"word{number}" for number in range(2000)]

    def text(length: int) -> str:
        return " ".join(chance.choices(words, k=length))

    situations = [text(80) for _ in range(JUDGMENTS * scale // 10)]
    return [
        {"situation": situation, "a": text(40), "b": text(40), "winner": chance.choice("ab")}
        | {"rater": f"rater {chance.randrange(5)}", "category": f"kind {number % 2}"}
        | {f"{name}_{side}": chance.randint(1, 5) for name in RUBRIC for side in "ab"}
        for number, situation in enumerate(situations)
        for _ in range(10)
    ]


def saved(rows: list[dict[str, Any]], folder: Path, kind: str = "jsonl") -> Path:
    file = folder / f"judgments.{kind}"
    if kind == "jsonl":
        file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    elif kind == "xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
            sheet.append(cells)
        book.save(file)
    else:
        getattr(datasets.Dataset.from_list(rows), f"to_{kind}")(file)
    return file


def reading(kind: str, folder: Path, scale: int) -> Work:
    return partial(read_pairs, saved(judgments(scale), folder, kind))


def reading_long_texts(folder: Path, scale: int) -> Work:
    rows = [row | {"situation": row["situation"] * 10 * scale} for row in judgments(1)[:200]]
    return partial(read_pairs, saved(rows, folder, "csv"))


def reading_many_columns(folder: Path, scale: int) -> Work:
    more = {f"Q{number}": "yes" for number in range(300 * scale)}
    return partial(read_pairs, saved([row | more for row in judgments(1)[:100]], folder, "csv"))


def converting(folder: Path, scale: int) -> Work:
    file = saved(judgments(scale), folder, "csv")
    return lambda: sum(len(pair.as_line()) for pair in read_pairs(file))


@cache
def pairs(scale: int) -> list[Pair]:
    with tempfile.TemporaryDirectory() as folder:
        return read_pairs(saved(judgments(scale), Path(folder)))


def analysing(change: Callable[[int], dict[str, str]], _: Path, scale: int) -> Work:
    changed = [pair.model_copy(update=change(number)) for number, pair in enumerate(pairs(scale))]
    return partial(analyze, [Judgments("made up", changed, "", [])])


def training(folder: Path, scale: int) -> Work:
    """On a base so small that our own work shows."""
    data = [Judgments("made up", pairs(scale)[: 100 * scale], "", [])]
    settings = TrainingSettings(base=str(TINY_BASE), max_tokens=64, epochs=1, dev_share=0)
    quiet = Progress(console=Console(quiet=True))
    return lambda: train(data, Path(tempfile.mkdtemp(dir=folder)), settings, quiet)


def evaluating(same: dict[str, str], _: Path, scale: int) -> Work:
    """All but the model, whose work is the same for each plan."""
    changed = [pair.model_copy(update=same) for pair in pairs(scale)]
    return partial(evaluate, lambda _, plans: [len(plan) for plan in plans], changed)


def ordering_questions(folder: Path, scale: int) -> Work:
    return partial(questions_for, read_cases(saved(judgments(scale), folder)))


JOBS: dict[str, Job] = {
    "Reading JSON Lines": partial(reading, "jsonl"),
    "Reading xlsx": partial(reading, "xlsx"),
    "Reading Parquet": partial(reading, "parquet"),
    "Reading longer texts": reading_long_texts,
    "Reading more columns": reading_many_columns,
    "Converting CSV": converting,
    "Analysing": partial(analysing, lambda _: {}),
    "Analysing, a category each": partial(analysing, lambda number: {"category": str(number)}),
    "Analysing, all raters on one pair": partial(
        analysing, lambda number: {"situation": "s", "a": "x", "b": "y", "rater": str(number)}
    ),
    "Training on 100 pairs": training,
    "Evaluating": partial(evaluating, {}),
    "Evaluating one situation": partial(evaluating, {"situation": "s"}),
    "Ordering pairs to label": ordering_questions,
}


def megabytes(name: str) -> float:
    (found,) = re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found) / 1000


def cost(job: Job, scale: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        work = job(Path(folder), scale)
        if scale == 1:
            work()  # Loads what it needs.
        gc.collect()
        gc.freeze()  # Or each collection would also walk through torch, and the other jobs' inputs.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
        start, held = time.process_time(), megabytes("VmRSS")
        work()
        return time.process_time() - start, max(LEAST_MB, megabytes("VmHWM") - held)


def main(jobs: dict[str, Job]) -> None:
    logging.disable(logging.WARNING)
    datasets.disable_progress_bars()
    torch.set_num_threads(1)
    print(f"| Job | Seconds | Ratio | MB, at least {LEAST_MB} | Ratio |\n|{' --- |' * 5}")
    too_steep = []
    for name, job in jobs.items():
        if any(part in name for part in sys.argv[1:] or [""]):
            (seconds, peak), (more_seconds, higher_peak) = cost(job, 1), cost(job, 10)
            slower, larger = more_seconds / seconds, higher_peak / peak
            print(
                f"| {name} | {seconds:.2f} → {more_seconds:.2f} | {slower:.1f} "
                f"| {peak:.0f} → {higher_peak:.0f} | {larger:.1f} |",
                flush=True,
            )
            if max(slower, larger) > LINEAR:
                too_steep.append(name)
    if too_steep:
        sys.exit(f"Worse than linear: {'; '.join(too_steep)}")


if __name__ == "__main__":
    main(JOBS)
