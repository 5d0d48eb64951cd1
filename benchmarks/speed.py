"""How soon a trial is ready and what memory it takes, beside the bare programs that it is built on.

Each measurement alternates with its peer's, so that a busy machine slows both.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from statistics import median

import bare_programs

from backbench.catalogue import Listing, list_scenarios
from backbench.scenario import load_scenario
from backbench.trials.worker import RemoteTrial, WarmWorker
from recovery.actions import Shell
from recovery.desktop_actions import Screenshot

DESKTOPS = 9
JOBS = 2


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def megabytes(pid: int) -> float:
    """Proportional set size of a process and its descendants: shared pages count once."""
    total = 0.0
    with suppress(OSError, IndexError):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        total += int(rollup.split("Pss:")[1].split()[0]) * 1024 / 1e6
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            total += sum(megabytes(int(child)) for child in children.read_text().split())
    return total


def file_megabytes(trial: RemoteTrial) -> float:
    """A sandbox's files are in memory too."""
    used = trial.act(Shell(command="df -B1 --output=used --total -t tmpfs | tail -n 1"))
    return int(used.output.split()[0]) / 1e6


def start_trial(worker: WarmWorker, listing: Listing, with_desktop: bool) -> tuple[float, float]:
    """Seconds until the briefing or, from there, the first screenshot; and the memory added."""
    before = megabytes(os.getpid())
    started = time.perf_counter()
    with closing(worker.new_trial()) as trial:
        trial.begin(listing)
        taken = time.perf_counter() - started
        if with_desktop:
            started = time.perf_counter()
            seen = trial.act(Screenshot())
            taken = time.perf_counter() - started
            if not seen.png:
                raise SystemExit(f"{listing.id} has no desktop: {seen.output}")
        return taken, file_megabytes(trial) + megabytes(os.getpid()) - before


def start_bare_desktop() -> tuple[float, float]:
    before = megabytes(os.getpid())
    with ExitStack() as running:
        taken = seconds(partial(bare_programs.show_a_page, running))
        return taken, megabytes(os.getpid()) - before


def run_references() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(sys.executable).with_name("backbench")
        arguments = ["run", "--agent", "reference", "--jobs", str(JOBS), "--out", folder]
        subprocess.run([program, *arguments], check=True, capture_output=True)


def row(name: str, ours: float, peer: float, unit: str) -> None:
    digits = 1 if unit == "s" else 0
    print(f"| {name} | {ours:.{digits}f} {unit} | {peer:.{digits}f} {unit} | {ours / peer:.1f}× |")


def main() -> None:
    listings = list_scenarios()
    scenarios = [load_scenario(listing) for listing in listings]
    on_a_page = [s.id for s in scenarios if s.on_screen.startswith("http")]
    with closing(WarmWorker()) as worker:
        start_trial(worker, listings[0], with_desktop=True)  # Fills the disk cache for both sides.
        shells, launches, desktops, bare_desktops = [], [], [], []
        for listing in listings:
            shells.append(start_trial(worker, listing, with_desktop=False))
            launches.append(seconds(bare_programs.launch_python))
            if listing.id in on_a_page[:: len(on_a_page) // DESKTOPS][:DESKTOPS]:
                desktops.append(start_trial(worker, listing, with_desktop=True))
                bare_desktops.append(start_bare_desktop())
    launch = median(launches)
    shell_times, shell_sizes = zip(*shells, strict=True)
    desktop_times, desktop_sizes = zip(*desktops, strict=True)
    bare_times, bare_sizes = zip(*bare_desktops, strict=True)
    steps = sum(len(scenario.reference) for scenario in scenarios)

    print("| Measure | BackBench | Peer | Ratio |\n| --- | --- | --- | --- |")
    row("Scenario ready, median", 1000 * median(shell_times), 1000 * launch, "ms")
    row("Scenario ready, slowest", 1000 * max(shell_times), 1000 * launch, "ms")
    row("Desktop ready, median", median(desktop_times), median(bare_times), "s")
    row(f"All {len(listings)} references", seconds(run_references), steps * launch, "s")
    row("Memory with the desktop, median", median(desktop_sizes), median(bare_sizes), "MB")
    print(
        f"\nMemory without the desktop: {median(shell_sizes):.0f} MB at the median and "
        f"{max(shell_sizes):.0f} MB at most. With it, {max(desktop_sizes):.0f} MB at most. "
        f"The references take {steps} steps."
    )


if __name__ == "__main__":
    main()
