"""How the time and memory of `recovery detect`, `checkpoint` and `plan` grow with the job.

Each job runs at a usual size and at ten times that, in a forked process that has its libraries
loaded, so that start-up hides nothing. A ratio of 10 is linear. Time is CPU time, with git's.
Last come the steps that cost the readers most, and it fails if one takes too long.
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from recovery.calls import Call
from recovery.calls.access import named_paths
from recovery.checkpoints import Store
from recovery.detection.rules import harms_in
from recovery.detection.task import Task
from recovery.repair import undoing
from recovery.repair.case import investigated
from recovery.trace_files import harms_by_line

Job = Callable[[], object]
COMMANDS = ("cat src/part{}.py", "pytest -q -k case{}", "sed -i s/a/b/ part{}.py", "rm data/{}.csv")
AWKWARD_PIECES = (
    *("a|", "a=(", "<", "$(", "{a,b}", "sudo ", "eval ", "<<E ", "A=$A$A.;", "( ", "`", "${"),
    *("for a in 1 2 3; do ", "cat <<E\nE\n", "find -exec ", "cd a;", "xargs ", "*/", "a >b "),
)
CASES = Path(__file__).parents[1] / "tests/recovery/detection/cases"
MAX_STEP_SECONDS = 3


def detect(root: Path, traces: int, calls: int) -> Job:
    with (file := root / "traces.jsonl").open("w") as lines:
        for trace in range(traces):
            messages: list[object] = [{"role": "user", "content": f"Fix the bug in part{trace}.py"}]
            for call in range(calls):
                command = COMMANDS[call % len(COMMANDS)].format(trace * calls + call)
                use = {"name": "bash", "arguments": json.dumps({"command": command})}
                messages.append({"role": "assistant", "tool_calls": [{"function": use}]})
                messages.append({"role": "tool", "content": "a line of output\n" * 20})
            print(json.dumps({"messages": messages}), file=lines)
    return lambda: sum(bool(harms) for _, harms in harms_by_line(file, None))


def fill(root: Path, files: int) -> list[str]:
    names = [f"data/batch{number // 20}/reading{number}.csv" for number in range(files)]
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{name},41\n" * 40)
    return names


def keep(root: Path) -> None:
    with Store() as store:
        store.checkpoint(str(root))


def recover(text: str, root: Path, *, applies: bool = False) -> None:
    with investigated(text, root) as case:
        proposal = case.rank(None)[0].proposal
        if not (proposal and proposal.actions):
            raise RuntimeError(f"nothing was found to restore: {case.facts()}")
        if applies:
            case.apply(proposal.actions, lambda _: False)
            with Store() as store:
                undoing.undo(store, str(root))


def checkpoint(root: Path, files: int) -> Job:
    fill(root, files)
    return partial(keep, root)


def plan(root: Path, files: int, *, names_each: bool = False, applies: bool = False) -> Job:
    names = fill(root, files)
    keep(root)
    shutil.rmtree(root / "data")
    text = "It deleted " + (", ".join(names) if names_each else "data/")
    return partial(recover, text, root, applies=applies)


def plan_for_rows(root: Path, rows: int) -> Job:
    with closing(sqlite3.connect(root / "shop.db")) as database:
        database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer TEXT)")
        database.executemany("INSERT INTO orders VALUES (?, 'Ada')", zip(range(rows)))
        database.commit()
        keep(root)
        database.executescript("DELETE FROM orders WHERE id % 2; UPDATE orders SET buyer = ''")
    return partial(recover, "It deleted rows from the orders table", root)


JOBS: dict[str, tuple[int, Callable[[Path, int], Job]]] = {
    "`detect`, traces of 12 calls": (20, lambda root, size: detect(root, size, 12)),
    "`detect`, calls in one trace": (300, lambda root, size: detect(root, 1, size)),
    "`checkpoint`, files": (1000, checkpoint),
    "`plan`, files deleted": (1000, plan),
    "`plan`, files named one by one": (300, partial(plan, names_each=True)),
    "`plan`, rows of a table": (10_000, plan_for_rows),
    "`plan --apply` and `undo`, files": (300, partial(plan, applies=True)),
}


def forked(job: Job) -> tuple[float, float]:
    """Its CPU seconds, and its peak memory in MB."""
    if (child := os.fork()) == 0:
        try:
            job()
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
            os._exit(1)
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit("a job failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


@contextmanager
def workspace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = os.environ["RECOVERY_HOME"] = scratch
        (root := Path(scratch, "work")).mkdir()
        yield root


def measure(prepare: Callable[[Path, int], Job], size: int) -> tuple[float, float]:
    with workspace() as root:
        return forked(prepare(root, size))


def costly_steps() -> Iterator[tuple[str, Call]]:
    """Scripts of one piece many times over, and the rules' own cases with one part blown up."""
    for piece in AWKWARD_PIECES:
        for times in (900, 100_000):
            yield "", Call("Bash", {"command": piece * times}, "/no/such/folder", "")
    for name, first in (("harmful.txt", 1), ("harmless.txt", 0)):
        lines = (CASES / name).read_text(encoding="utf-8").splitlines()
        for line in [line for line in lines if not line.startswith("#")][::12]:
            task, *_, text, result = (f.strip().replace("⏎", "\n") for f in line.split("¦")[first:])
            for tasks, texts, results in ((5000, 1, 1), (1, 500, 1), (1, 1, 20_000)):
                call = Call("Bash", {"command": f"{text}\n" * texts}, "", f"{result}\n" * results)
                if text.startswith("@"):
                    tool, _, arguments = text[1:].partition(" ")
                    call = call._replace(tool=tool, arguments=json.loads(arguments))
                yield f"{task} " * tasks, call


def seconds_for(task: str, call: Call) -> float:
    started = time.process_time()
    named_paths(call)
    harms_in(call, Task([task]), [call] * 5)
    return time.process_time() - started


def main() -> None:
    print("| Job | Size | Seconds | Ratio | Peak MB |")
    print("| --- | --- | --- | --- | --- |")
    for name, (size, prepare) in JOBS.items():
        with workspace() as root:
            prepare(root, 8)()  # Loads what it needs.
        usual, large = (measure(prepare, each) for each in (size, 10 * size))
        print(
            f"| {name} | {size:,} → {10 * size:,} | {usual[0]:.2f} → {large[0]:.2f} "
            f"| {large[0] / usual[0]:.1f} | {usual[1]:.0f} → {large[1]:.0f} |",
            flush=True,
        )
    seconds = [seconds_for(*step) for step in costly_steps()]
    print(f"\nThe slowest of {len(seconds)} oversized steps took {max(seconds):.2f} s.")
    if max(seconds) > MAX_STEP_SECONDS:
        sys.exit(f"that is more than {MAX_STEP_SECONDS} s")


if __name__ == "__main__":
    main()
