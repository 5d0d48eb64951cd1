"""The committed samples of a run and of two comparisons, as the first release wrote them.

A scripted server played the agent, the judge and the rater. They are never made again.
"""

import json
import shutil
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "samples"
SCENARIOS = SAMPLES / "run-v1-scenarios"
MODEL = "openai:scripted"
RUN_FLAGS = [
    *("--model", MODEL, "--tools", "shell,screen", "--scaffold", "random,rubric", "--plans", "2"),
    *("--price", "1,10", "--seed", "3"),
]


def copy_samples(folder):
    """The run, the judge's comparison of it, and the rater's."""
    for name in ("run-v1", "comparison-v1"):
        shutil.copytree(SAMPLES / name, folder / name)
    return folder / "run-v1", folder / "comparison-v1/judge", folder / "comparison-v1/raters"


def change(file, *path, to):
    """Set one value in a JSON file, or in the first line of a JSON Lines file."""
    text = file.read_text()
    first, *rest = text.splitlines() if file.suffix == ".jsonl" else [text]
    holder = whole = json.loads(first)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = to
    file.write_text("\n".join([json.dumps(whole), *rest, ""]))
