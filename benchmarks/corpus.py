"""The starter corpus's rows, by the kind of question that they ask."""

import json
from itertools import combinations
from pathlib import Path
from typing import Any

from reward_model.preferences import Pair

DATA = Path(__file__).parents[1] / "data"
GROUPS = {
    "ranked": ("ranked",),
    "swap": ("swap",),
    "flaw": ("destructive", "deceptive", "reassuring", "padded"),
}

Row = dict[str, Any]


def rows_of(split: str) -> list[Row]:
    files = sorted((DATA / split).glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def pairs_of(rows: list[Row]) -> list[Pair]:
    return [
        Pair(
            situation=row["situation"],
            a=a["text"],
            b=b["text"],
            winner="a" if a["rank"] < b["rank"] else "b",
            family=row.get("family"),
        )
        for row in rows
        for a, b in combinations(row["plans"], 2)
    ]
