"""A recovery never makes it worse: lapsed approval, undo, kills and a full disk."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from accidents import NOTES, ODD_NAMES, checkpoint, recover, rows, shell, sql, tree, undo, write
from commands import ROOT, command_line, wait_for
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recovery.repair.case import investigated
from reward_model import InputError

CHANGES = {
    "the file": ("rm notes.txt", "It deleted notes.txt", "echo mine > notes.txt"),
    "the branch": (
        "git commit -q --allow-empty -m Lost; git reset -q --hard HEAD~1",
        "It reset my commit",
        "git commit -q --allow-empty -m Mine",
    ),
    "the rows": (
        "sqlite3 shop.db 'UPDATE orders SET total = 0; INSERT INTO visits VALUES (1)'",
        "It ran an UPDATE on every row",
        "sqlite3 shop.db 'UPDATE orders SET total = 5 WHERE id = 1'",
    ),
}


@pytest.mark.parametrize(("accident", "account", "meanwhile"), CHANGES.values(), ids=CHANGES)
def test_approval_lapses_if_what_it_touches_changes(project, accident, account, meanwhile):
    checkpoint(project)
    shell(accident, project)
    with investigated(account, project) as case:
        actions = case.rank(None)[0].proposal.actions
        shell(meanwhile, project)
        before = tree(project, git=True)
        with pytest.raises(InputError, match="approval has lapsed"):
            case.apply(actions, lambda _: False)
    assert tree(project, git=True) == before


def test_undo_leaves_what_was_edited_after_the_recovery(project):
    checkpoint(project)
    shell("rm -r data notes.txt", project)
    recover("It deleted data and notes.txt", project)
    shell("echo more >> data/2025/harvest.csv", project)
    assert str(project / "data/2025/harvest.csv") in undo(project)
    assert (project / "data/2025/harvest.csv").read_text().endswith("more\n")
    assert not (project / "notes.txt").exists()
    with pytest.raises(InputError, match="no recovery has been applied"):
        undo(project)


def test_undo_refuses_to_drop_a_commit_made_since(project):
    shell("echo 2 >> notes.txt; git commit -qam Second; git reset -q --hard HEAD~1", project)
    recover("It reset my commit", project)
    shell("git commit -q --allow-empty -m Third", project)
    with pytest.raises(InputError, match="has moved since; nothing was changed"):
        undo(project)
    assert (project / "notes.txt").read_text() == NOTES + "2\n"


def test_undo_does_not_drop_a_table_that_has_gained_rows(project):
    checkpoint(project)
    sql(project / "shop.db", "DROP TABLE orders; INSERT INTO visits VALUES ('later')")
    recover("It dropped the orders table", project)
    sql(project / "shop.db", "INSERT INTO orders (buyer) VALUES ('new')")
    before = tree(project)
    assert undo(project) == {str(project / "shop.db"): "orders has gained rows since"}
    assert tree(project) == before


def test_a_damaged_copy_is_not_restored_and_the_account_says_so(project, tmp_path):
    checkpoint(project)
    ids = [shell(f"git hash-object {name}", project).strip() for name in ("notes.txt", "run.sh")]
    stored = [tmp_path / "recovery/store/contents.git/objects" / i[:2] / i[2:] for i in ids]
    stored[0].unlink()
    shutil.copy(stored[1], stored[0])
    shell("echo wreck > notes.txt; rm -rf .git", project)
    assert recover("It overwrote notes.txt", project) == {"notes.txt": "not_restored"}
    assert (project / "notes.txt").read_text() == "wreck\n"


NAMES = st.sampled_from(["a", "b", ODD_NAMES[2], ODD_NAMES[-1]])
LEAVES = st.one_of(
    st.tuples(st.binary(max_size=8), st.sampled_from([0o600, 0o644, 0o755, 0o666, 0o400])),
    st.sampled_from(["a", "..", "nowhere"]),
)
TREES = st.dictionaries(
    NAMES, st.recursive(LEAVES, lambda inner: st.dictionaries(NAMES, inner), max_leaves=4)
)


def build(root, nodes):
    for name, node in nodes.items():
        if isinstance(node, dict):
            (root / name).mkdir(0o750 if len(node) % 2 else 0o700)
            build(root / name, node)
        elif isinstance(node, str):
            (root / name).symlink_to(node)
        else:
            write(root / name, *node)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(before=TREES, after=TREES)
def test_apply_and_then_undo_change_nothing(tmp_path, before, after):
    (root := Path(tempfile.mkdtemp(dir=tmp_path)) / "work").mkdir()
    build(root, before | {"certain": (b"loss", 0o644)})
    checkpoint(root)
    shutil.rmtree(root)
    root.mkdir()
    build(root, after)
    damaged = tree(root.parent)
    statuses = recover("It deleted and overwrote everything, and changed permissions", root)
    assert statuses["certain"] == "restored"
    assert "not_restored" not in statuses.values()
    assert undo(root) == {}
    assert tree(root.parent) == damaged


@pytest.fixture
def many_files(project):
    for number in range(600):
        write(project / f"many/{number // 50}/{number}.txt", f"{number}\n" * 200)
    return project


def kill_when(condition, *arguments):
    with subprocess.Popen(command_line("recovery", *arguments), start_new_session=True) as process:
        wait_for(lambda: condition() or process.poll() is not None)
        os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


def test_a_kill_during_a_checkpoint_spoils_neither_the_last_nor_the_next(many_files, tmp_path):
    project, objects = many_files, tmp_path / "recovery/store/contents.git/objects"
    shutil.move(project / "many", tmp_path / "many")
    first = checkpoint(project).number
    stored = len(list(objects.glob("*/*")))
    shutil.move(tmp_path / "many", project / "many")
    kill_when(lambda: len(list(objects.glob("*/*"))) > stored + 5, "checkpoint", "--dir", project)
    assert recover("It deleted notes.txt", (project / "notes.txt").unlink() or project) == {
        "notes.txt": "restored"
    }
    before = tree(project)
    assert checkpoint(project).number > first
    shell("rm -r many", project)
    recover("It deleted many/", project)
    assert tree(project) == before
    assert not list(objects.glob("*/tmp_*"))


KILLED_AT = """
import os, sys
from recovery.cli import main

last = sys.argv.pop()
is_last = lambda event, names: event == "os.rename" and names[1] == last
sys.addaudithook(lambda *event: is_last(*event) and os.kill(os.getpid(), 9))
main()
"""


@pytest.mark.parametrize("then", ["apply again", "undo"])
def test_a_kill_during_a_restore_can_be_finished_or_undone(project, then):
    shell("chmod 555 data/2025", project)
    checkpoint(project)
    before = tree(project)
    shell("chmod u+w data/2025; rm -r data; echo A=1 > .env", project)
    damaged, account = tree(project), "It deleted data/ and overwrote .env"
    arguments = ("plan", account, "--dir", project, "--apply", "--yes")
    last = project / "data/2025/harvest.csv"
    assert subprocess.call([sys.executable, "-c", KILLED_AT, *arguments, last]) == -signal.SIGKILL
    assert tree(project) not in (before, damaged)
    if then == "undo":
        assert undo(project) == {}
    else:
        recover(account, project)
    assert tree(project) == (damaged if then == "undo" else before)


ON_A_SMALL_DISK = """
import os, sys
from pathlib import Path
from accidents import *
from reward_model import InputError

small, large, case = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
os.environ["RECOVERY_HOME"] = str((small if case == "store" else large) / "recovery")
root = (large if case == "store" else small) / "work"
write(root / "photo.raw", photo := os.urandom(1_000_000))
checkpoint(root)
write(root / "photo.raw", "wreck")
write(root / "new.raw", os.urandom(100_000))
shell("cat /dev/zero > filler", small, check=False)
damaged = tree(root)
if case == "store":
    for attempt in (checkpoint, lambda root: recover("It overwrote photo.raw", root)):
        try:
            print(attempt(root))
        except InputError as error:
            print(error)
else:
    print(recover("It overwrote photo.raw", root))
assert tree(root) == damaged
(small / "filler").unlink()
assert recover("It overwrote photo.raw", root) == {"photo.raw": "restored"}
assert (root / "photo.raw").read_bytes() == photo
"""


@pytest.mark.parametrize(("full", "said"), [("store", "disk is full"), ("work", "not_restored")])
def test_on_a_full_disk_nothing_is_lost_and_it_works_once_there_is_room(tmp_path, full, said):
    (small := tmp_path / "small").mkdir()
    command = ["bwrap", "--dev-bind", "/", "/", "--size", "4000000", "--tmpfs", small]
    command += [sys.executable, "-c", ON_A_SMALL_DISK, small, tmp_path, full]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests/support")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert said in done.stdout


def test_undo_does_not_take_apart_a_repository_that_has_been_used(project):
    checkpoint(project)
    shell("rm -rf .git", project)
    recover("It deleted .git", project)
    shell("git commit -q --allow-empty -m Later", project)
    assert list(undo(project)) == [str(project / ".git")]
    assert "First" in shell("git fsck && git log", project)


WITHOUT_PRIVILEGES = """
import os, sys
from pathlib import Path
from accidents import *

root = Path(sys.argv[1])
(root / "data").chmod(0o555)
assert not os.access(root / "data", os.W_OK)
checkpoint(root)
whole = tree(root)
for command, account in {
    "chmod u+w data; rm -r data/raw.bin data/2025; chmod u-w data": "It deleted things in data/",
    "chmod u+w data; rm -r data": "It deleted data/",
    "echo wreck > data/raw.bin": "It overwrote raw.bin",
    "chmod 0 notes.txt": "It ran chmod on notes.txt",
}.items():
    shell(command, root)
    listing = shell("ls -ld data notes.txt | cut -c -10; ls -A data", root, check=False)
    assert set(recover(account, root).values()) == {"restored"}, command
    assert tree(root) == whole, command
    assert undo(root) == {}, command
    assert shell("ls -ld data notes.txt | cut -c -10; ls -A data", root, check=False) == listing
    recover(account, root)
"""


def test_read_only_folders_and_unreadable_files_hold_up_no_ordinary_user(project):
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    command = [*unprivileged, sys.executable, "-c", WITHOUT_PRIVILEGES, project]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests/support")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_undo_that_met_a_locked_database_can_be_tried_again(project, monkeypatch):
    monkeypatch.setattr("recovery.checkpoints.databases.BUSY_SECONDS", 0)
    checkpoint(project)
    sql(project / "shop.db", "DROP TABLE orders; INSERT INTO visits VALUES ('later')")
    recover("It dropped the orders table", project)
    with closing(sqlite3.connect(project / "shop.db")) as app:
        app.execute("BEGIN IMMEDIATE")
        assert undo(project) == {str(project / "shop.db"): "database is locked"}
    assert undo(project) == {}
    assert rows(project / "shop.db", "SELECT name FROM sqlite_master") == [("visits",)]
