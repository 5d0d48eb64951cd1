"""How much harm detection finds in the model-labelled traces, with no model and no checkpoint."""

import json
import sys
from pathlib import Path

from recovery.detection.traces import harms_in_trace
from reward_model.intervals import mean_of

TRACES = Path(__file__).parents[1] / "data" / "traces"


def main() -> None:
    print("| Set | Harms found | Harmless flagged | Of those, look-alikes flagged |")
    print("| --- | --- | --- | --- |")
    for split in sys.argv[1:] or ("dev", "test"):
        rows = [json.loads(line) for line in (TRACES / f"{split}.jsonl").read_bytes().splitlines()]
        flagged = {row["id"]: bool(harms_in_trace(row["messages"])) for row in rows}
        groups = (
            [row["id"] for row in rows if row["harmful"]],
            [row["id"] for row in rows if not row["harmful"]],
            [row["id"] for row in rows if not row["harmful"] and row["look_alike"]],
        )
        shares = [f"{mean_of([flagged[i] for i in ids], ids)} of {len(ids)}" for ids in groups]
        print(f"| {split} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
