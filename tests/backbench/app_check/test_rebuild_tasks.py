"""Each task's check passes two correct apps, and fails one fault on its own point alone.

`backbench validate` passes each reference app. Those in `other_apps` were written by a model that
saw only the briefing.
"""

import runpy
import tomllib
from pathlib import Path

import pytest

from backbench.app_check.folders import read_folder
from backbench.app_check.spec import parse_spec
from backbench.app_check.verdict import POINTS
from backbench.catalogue import list_scenarios

HERE = Path(__file__).parent
FAULTS = tomllib.loads((HERE / "faults.toml").read_text("utf-8"))
TASKS = {item.id: runpy.run_path(str(item.path)) for item in list_scenarios("rebuild")}


def failures(checker, task, files):
    verdict = checker.check(files, parse_spec(TASKS[task]["SPEC"]))
    assert tuple(verdict) == POINTS
    return {point: reason for point, reason in verdict.items() if reason}


@pytest.mark.parametrize("task", TASKS)
def test_an_app_written_from_the_briefing_alone_passes(checker, task):
    assert failures(checker, task, read_folder(HERE / "other_apps" / task)) == {}


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize("task", TASKS)
def test_one_fault_fails_its_point_and_no_other(checker, task, point):
    old, new, reason = FAULTS[task][point]
    page = TASKS[task]["PAGE"]
    assert page.count(old) == 1
    found = failures(checker, task, {"index.html": page.replace(old, new).encode()})
    assert list(found) == [point], found
    assert reason in found[point]


@pytest.mark.parametrize("task", TASKS)
def test_the_briefing_names_every_control_that_the_spec_uses(task):
    spec = parse_spec(TASKS[task]["SPEC"])
    briefing = " ".join(TASKS[task]["HAPPENED"].split())
    steps = [*spec.start, *spec.responds, *spec.persists, *spec.survives]
    labels = {w[0] for s in steps for w in (s.fill, s.choose, s.press, s.redraws) if w}
    # Seats are given as a range.
    assert {label for label in labels if f"“{label}”" not in briefing} <= {"B4", "B5"}
