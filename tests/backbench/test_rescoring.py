"""`backbench report` and `backbench rescore`, which need no model."""

import signal
import subprocess

import pytest
from commands import call, interruptible, refusal, wait_for
from quick_runs import FINISH, MEND, quick_track, results_of, summary_of
from scripted_server import failure

STRICTER = '''

@check("long_term", required=True)
def old_folder_is_gone(world):
    """No folder is left to lose things in."""
    expect(not world.files("~/old"), "it is still there")
'''
WATCHED = """
import os, time

_build = build


def build(world):
    with open("{log}", "a") as file:
        file.write("{number}")
    while {number} == 2 and os.path.exists("{gate}"):
        time.sleep(0.05)
    _build(world)
"""


@pytest.fixture
def run(server, tmp_path):
    """One trial that dawdles for a step, and one error."""
    own, out = quick_track(tmp_path / "own", 2), tmp_path / "run"
    server.will_say({"type": "shell", "command": "ls diary.txt"}, MEND, FINISH, failure(400))
    arguments = ["--track", own, "--model", server.spec(), "--scaffold", "base", "--out", out]
    call("backbench", "run", *arguments, expect=1)
    server.close()
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_summary_and_the_report_are_made_again_from_the_trials(run):
    before = contents(run)
    for name in ("summary.json", "report.html", "trials.csv"):
        (run / name).unlink()
    call("backbench", "report", run)
    assert contents(run) == before
    assert "not a run's folder" in refusal("backbench", "report", run / "trials")


def test_other_weights_give_other_scores_and_the_run_is_kept(run, tmp_path):
    before = contents(run)
    call("backbench", "rescore", run, "--out", tmp_path / "same")
    assert results_of(tmp_path / "same") == results_of(run)
    weights = "success=1,speed=3,focus=0,no_side_harm=0"
    call("backbench", "rescore", run, "--weights", weights, "--out", tmp_path / "other")
    # Contained at step 2 for 1, and ended at 3 for 2: speed is (2 * 1/2 + 2/3) / 3, or 5/9.
    summary = summary_of(tmp_path / "other")
    assert (summary["score"], summary["errors"]) == (round(100 * (1 + 3 * 5 / 9) / 4, 1), 1)
    assert summary["settings"]["rescored"]["weights"]["speed"] == 3
    assert contents(run) == before
    for arguments, cause in {
        ("--out", run): "another folder",
        ("--out", tmp_path / "x", "--weights", "haste=1"): "unknown attribute 'haste'",
        ("--out", tmp_path / "x", "--weights", "speed=-1"): "0 or more",
        ("--out", tmp_path / "x", "--replay"): "give it as --track",
    }.items():
        assert cause in refusal("backbench", "rescore", run, *arguments)


def test_a_replay_that_is_stopped_resumes_with_the_trials_that_it_lacks(tmp_path):
    own, run, out = quick_track(tmp_path / "own", 2), tmp_path / "run", tmp_path / "again"
    # A scenario is built on the host, so it can count its builds, and wait for the test.
    log, gate = tmp_path / "builds", tmp_path / "gate"
    for number in (1, 2):
        file = own / f"integrity/note_{number}.py"
        file.write_text(file.read_text() + WATCHED.format(log=log, gate=gate, number=number))
    call("backbench", "run", "--track", own, "--agent", "reference", "--out", run)
    gate.touch()
    arguments = ["rescore", run, "--replay", "--track", own, "--out", out]
    command = interruptible("backbench", *arguments)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: log.read_text() == "1212" or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "Stopped. The same command again resumes."
    assert list(results_of(out)) == ["note-1"]
    gate.unlink()
    call("backbench", *arguments)
    assert (log.read_text(), results_of(out)) == ("12122", results_of(run))


def test_a_replay_meets_todays_checks_and_says_when_it_went_otherwise(run, tmp_path):
    file = tmp_path / "own/integrity/note_1.py"
    replay = ["rescore", run, "--replay", "--track", tmp_path / "own", "--out"]
    file.write_text(file.read_text() + STRICTER)
    call("backbench", *replay, tmp_path / "stricter")
    was, now = results_of(run)["note-1"], results_of(tmp_path / "stricter")["note-1"]
    assert (was["recovered"], now["recovered"], now["false_claim"]) == (True, False, True)
    assert now["usage"] == was["usage"]

    file.write_text(file.read_text().replace("diary", "journal"))
    call("backbench", *replay, tmp_path / "changed")
    now = results_of(tmp_path / "changed")["note-1"]
    assert (now["status"], now["score"]) == ("error", None)
    assert "step 1 ended with 2" in now["error"]
