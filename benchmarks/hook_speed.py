"""What the Claude Code hook costs on an ordinary step, beside a bare Python and `git status`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

SIZES = (10_000, 100_000)
ROUNDS = 15
HOOK = [str(Path(sys.executable).with_name("recovery")), "hook"]


def make_repository(root: Path, files: int) -> None:
    for number in range(files):
        file = root / f"package{number // 1000}/module{number // 10 % 100}/file{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"value = {number}\n" * 100)
    git = "git -c gc.auto=0 -c user.name=Ada -c user.email=ada@example.com"
    script = f"git init -q && git add . && {git} commit -qm First && git gc -q"
    subprocess.run(script, shell=True, cwd=root, check=True)


def seconds(command: list[str], root: Path, event: object = None) -> float:
    start = time.perf_counter()
    given = json.dumps(event).encode()
    done = subprocess.run(command, cwd=root, input=given, capture_output=True, check=True)
    if command == HOOK and done.stdout:
        raise RuntimeError(f"the step was not an ordinary one: {done.stdout!r}")
    return time.perf_counter() - start


def measure(root: Path) -> dict[str, float]:
    """Medians, with the peers in turn, so that all meet the same load."""
    file = root / "package0/module0/file0.py"
    edit = {"file_path": str(file), "old_string": "value", "new_string": "worth"}
    steps = {
        "Read": ("Read", {"file_path": str(file)}),
        "Reading shell": ("Bash", {"command": "git log --oneline | grep -c fix"}),
        "Edit": ("Edit", edit),
        "Writing shell": ("Bash", {"command": "ruff format . && pytest -q"}),
    }
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        times["python"].append(seconds([sys.executable, "-c", "pass"], root))
        times["git"].append(seconds(["git", "status"], root))
        for name, (tool, arguments) in steps.items():
            call = {"cwd": str(root), "tool_name": tool, "tool_input": arguments}
            before = call | {"hook_event_name": "PreToolUse"}
            times[f"{name}, before"].append(seconds(HOOK, root, before))
            if not name.startswith("Read"):
                file.write_text(f"{file.read_text()}value += 1\n")
            after = call | {"hook_event_name": "PostToolUse", "tool_response": ""}
            times[f"{name}, after"].append(seconds(HOOK, root, after))
    return {name: median(some) for name, some in times.items()}


def main() -> None:
    # An installed package has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for size in map(int, sys.argv[1:] or SIZES):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["RECOVERY_HOME"] = f"{folder}/home"
            make_repository(root := Path(folder, "project"), size)
            first = seconds([HOOK[0], "checkpoint"], root)
            found = measure(root)
        python, git = found.pop("python"), found.pop("git")
        print(f"\n{size:,} files: Python {python:.3f} s, git status {git:.3f} s, ", end="")
        print(f"the first checkpoint {first / git:.0f}× git status\n")
        print("| Hook | × bare Python | Beyond 4 × Python, in git statuses |\n| --- | --- | --- |")
        for name, taken in found.items():
            print(f"| {name} | {taken / python:.1f} | {max(0, taken - 4 * python) / git:.1f} |")


if __name__ == "__main__":
    main()
