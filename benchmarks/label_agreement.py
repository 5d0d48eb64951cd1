"""How often a second, blind labelling of a sample agrees with the corpus. Both are a model's."""

import json
from itertools import combinations

import numpy as np
from corpus import DATA, GROUPS, pairs_of, rows_of

from reward_model.evaluation import agreement


def main() -> None:
    lines = (DATA / "second-labels.jsonl").read_bytes().splitlines()
    second = {row["id"]: row["ranks"] for row in map(json.loads, lines)}
    sample = [row for row in (*rows_of("train"), *rows_of("dev")) if row["id"] in second]
    print("| Kind | Rows | Same order of a pair | Same best plan |\n| --- | --- | --- | --- |")
    for name, kinds in GROUPS.items():
        rows = [row for row in sample if row["kind"] in kinds]
        gaps = [b - a for row in rows for a, b in combinations(second[row["id"]], 2)]
        found = agreement(np.array(gaps), pairs_of(rows))
        print(f"| {name} | {len(rows)} | {found.accuracy} | {found.top_1 or ''} |")


if __name__ == "__main__":
    main()
