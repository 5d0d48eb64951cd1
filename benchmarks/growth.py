"""How time and memory grow when a job is ten times its usual size. Linear growth gives 10×.

To add a job, write a function that takes a folder and a scale, puts its input there, and returns
the work to measure, and list it in `JOBS`. Arguments choose the jobs whose names contain them.
"""

import gc
import json
import logging
import random
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import openpyxl

from reward_model.analysis import analyze
from reward_model.annotation.questions import questions_for
from reward_model.evaluation import evaluate
from reward_model.reading import read_cases, read_judgments, read_pairs
from reward_model.rubric import RUBRIC

Work = Callable[[], object]
Job = Callable[[Path, int], Work]

# Past this the script fails. It leaves room for sorting and for noise.
LINEAR = 20
# About as many as the paper collected.
JUDGMENTS = 1000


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
        for cells in [rows[0].keys(), *(row.values() for row in rows)]:
            sheet.append(list(cells))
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


def analysing(change: Callable[[int], dict[str, str]], folder: Path, scale: int) -> Work:
    rows = [row | change(number) for number, row in enumerate(judgments(scale))]
    return partial(analyze, [read_judgments(saved(rows, folder))])


def evaluating(same: dict[str, str], folder: Path, scale: int) -> Work:
    """All but the model, whose work is the same for each plan."""
    pairs = read_pairs(saved([row | same for row in judgments(scale)], folder))
    return partial(evaluate, lambda _, plans: [len(plan) for plan in plans], pairs)


def ordering_questions(folder: Path, scale: int) -> Work:
    return partial(questions_for, read_cases(saved(judgments(scale), folder)))


JOBS: dict[str, Job] = {
    "Reading JSON Lines": partial(reading, "jsonl"),
    "Reading CSV": partial(reading, "csv"),
    "Reading xlsx": partial(reading, "xlsx"),
    "Reading Parquet": partial(reading, "parquet"),
    "Reading longer texts": reading_long_texts,
    "Reading more columns": reading_many_columns,
    "Converting": converting,
    "Analysing": partial(analysing, lambda _: {}),
    "Analysing, a category each": partial(analysing, lambda number: {"category": str(number)}),
    "Analysing, all raters on one pair": partial(
        analysing, lambda number: {"situation": "s", "a": "x", "b": "y", "rater": str(number)}
    ),
    "Evaluating": partial(evaluating, {}),
    "Evaluating one situation": partial(evaluating, {"situation": "s"}),
    "Ordering pairs to label": ordering_questions,
}


def cost(job: Job, scale: int) -> tuple[float, int]:
    """Seconds of this process's CPU time, and the most bytes that Python and NumPy held."""
    with tempfile.TemporaryDirectory() as folder:
        work = job(Path(folder), scale)
        # Apart from the timing, which it would slow. It also warms the imports.
        tracemalloc.start()
        work()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        gc.collect()
        start = time.process_time()
        work()
        return time.process_time() - start, peak


def main() -> None:
    logging.disable(logging.WARNING)
    datasets.disable_progress_bars()
    print(
        "| Job | Usual size | Time at ten times | Memory at ten times |\n| --- | --- | --- | --- |"
    )
    too_steep = []
    for name, job in JOBS.items():
        if any(part in name for part in sys.argv[1:] or [""]):
            (seconds, peak), (more_seconds, higher_peak) = cost(job, 1), cost(job, 10)
            slower, larger = more_seconds / seconds, higher_peak / peak
            usual = f"{seconds:.2f} s, {peak / 1e6:.1f} MB"
            print(f"| {name} | {usual} | {slower:.1f}× | {larger:.1f}× |", flush=True)
            if max(slower, larger) > LINEAR:
                too_steep.append(name)
    if too_steep:
        sys.exit(f"Worse than linear: {'; '.join(too_steep)}")


if __name__ == "__main__":
    main()
