"""Ctrl-C at any line leaves a state from which the same command, or `undo`, goes on."""

import shutil
import sys
from contextlib import contextmanager, suppress
from unittest.mock import patch

import pytest
from accidents import checkpoint, recover, recovery, shell, tree, undo, write

from recovery.checkpoints import Store
from recovery.repair.performing import Performance

ACCOUNT = "It deleted kept/ and overwrote .env"
POINTS = 6
WRITERS = (
    *("checkpoints/__init__.py", "copying.py", "objects.py", "budget.py", "history.py"),
    *("applying.py", "journal.py", "performing.py", "unlocking.py", "undoing.py"),
)


@contextmanager
def interrupted_at(stop, files=WRITERS):
    """At the `stop`th line that is run in those files. Yields the lines run."""
    lines = []

    def on_line(frame, event, argument):
        if event == "line":
            lines.append((frame.f_code.co_filename, frame.f_lineno))
            if len(lines) == stop:
                raise KeyboardInterrupt
        return on_line

    def on_call(frame, event, argument):
        # There it could only leave the lock held, which ends with the command's process.
        is_at_the_lock = frame.f_code.co_name in ("__enter__", "__exit__")
        return on_line if frame.f_code.co_filename.endswith(files) and not is_at_the_lock else None

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        with suppress(KeyboardInterrupt):
            yield lines
    finally:
        sys.settrace(earlier)


def points_in(lines):
    return range(len(lines) // POINTS // 2, len(lines), len(lines) // POINTS)


@pytest.fixture
def fresh(tmp_path):
    def make():
        for name in ("work", "recovery"):
            shell(f"chmod -R u+w {name}", tmp_path, check=False)
            shutil.rmtree(tmp_path / name, ignore_errors=True)
        root = tmp_path / "work"
        write(root / ".env", "A=1\nB=2\n", 0o600)
        write(root / "kept/sealed/deed.txt", "the mill is ours")
        (root / "kept/link").symlink_to("sealed")
        (root / "kept/sealed").chmod(0o555)
        return root

    return make


def damaged(root):
    checkpoint(root)
    shell("chmod -R u+w kept; rm -r kept; echo C=3 > .env", root)
    return root


def test_during_a_checkpoint(fresh):
    with interrupted_at(0) as lines:
        checkpoint(root := fresh())
    whole = tree(root)
    for stop in points_in(lines):
        with interrupted_at(stop):
            checkpoint(fresh())
        recover(ACCOUNT, damaged(root))
        assert tree(root) == whole, lines[stop - 1]


@pytest.mark.parametrize("then", ["the same again", "undo"])
def test_during_a_recovery(fresh, then):
    whole, wreck = tree(root := fresh()), tree(damaged(root))
    with interrupted_at(0, WRITERS[5:]) as lines:
        recover(ACCOUNT, root)
    for stop in points_in(lines):
        damaged(fresh())
        with interrupted_at(stop, WRITERS[5:]):
            recover(ACCOUNT, root)
        if then == "the same again":
            recover(ACCOUNT, root)
        elif tree(root) != wreck:
            assert undo(root) == {}
        assert tree(root) == (wreck if then == "undo" else whole), lines[stop - 1]


HALF_MENDED = {
    "It deleted project": "cd ..; rm -rf project",
    "It deleted my files": "rm -r data src notes.txt",
    "It deleted data/ and src/": "rm -r data src",
    "It ran git clean and .env is gone": "git clean -fdxq",
    "It ran chmod -R": "chmod -R 777 data src",
    "It ran sed across the project": "sed -i s/r/R/ notes.txt src/app.py run.sh",
    "It ran git reset --hard": "git reset -q --hard HEAD~",
}


@pytest.mark.parametrize(
    ("account", "has_checkpoint"),
    [*((account, True) for account in HALF_MENDED), ("It ran git reset --hard", False)],
)
def test_what_is_half_mended_is_still_understood(project, account, has_checkpoint):
    shell("rm -r node_modules; echo '#' | tee -a run.sh notes.txt; git commit -qam Second", project)
    if has_checkpoint:
        checkpoint(project)
    whole = tree(project), shell("git log; git status", project)
    shell(HALF_MENDED[account], project)
    run = Performance.run

    def run_half(performance, edits):
        run(performance, edits[: len(edits) // 2])
        raise KeyboardInterrupt

    with patch.object(Performance, "run", run_half), pytest.raises(KeyboardInterrupt):
        recover(account, project)
    recover(account, project)
    assert (tree(project), shell("git log; git status", project)) == whole


def test_during_an_undo(fresh):
    wreck = tree(root := damaged(fresh()))
    recover(ACCOUNT, root)
    with interrupted_at(0, WRITERS[5:]) as lines:
        undo(root)
    for stop in points_in(lines):
        recover(ACCOUNT, damaged(fresh()))
        with interrupted_at(stop, WRITERS[5:]):
            undo(root)
        if tree(root) != wreck:
            assert undo(root) == {}
        assert tree(root) == wreck, lines[stop - 1]


def test_the_command_says_how_to_go_on(fresh, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Store, "checkpoint", interrupt)
    assert "The same command goes on" in recovery("checkpoint", "--dir", fresh(), expect=130).stderr
