import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from accidents import checkpoint, recover, recovery, refused, rows, shell, tree, write

from recovery.checkpoints import Store


def changed(project):
    with Store() as store:
        first = store.history.latest()
        changes = store.history.between(first, store.checkpoint(str(project)).number)
    return [os.path.relpath(change.path, project) for change in changes]


def disk_use(folder):
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))


def test_it_leaves_the_project_as_it_is_and_the_store_private(project, tmp_path, monkeypatch):
    before = tree(project, git=True)
    monkeypatch.setenv("GIT_DIR", str(project / ".git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(project / ".git/objects"))
    write(project / ".venv/pyvenv.cfg", "")
    done = recovery("checkpoint", "--dir", project, "--json")
    assert json.loads(done.stdout)["not_covered"] == {
        str(project / name): "it can be made again" for name in (".venv", "node_modules")
    }
    assert {k: v for k, v in tree(project, git=True).items() if ".venv" not in k} == before
    store = tmp_path / "recovery"
    assert {path.stat().st_mode & 0o077 for path in (store, *store.rglob("*"))} == {0}


def test_nothing_changed_is_no_new_checkpoint(project):
    first = checkpoint(project).number
    (project / "notes.txt").touch()
    assert checkpoint(project).number == first


def test_a_write_that_keeps_size_and_time_is_seen(project):
    path = project / "data/2025/harvest.csv"
    for value in range(10):
        shell("sleep 0.03" if value % 2 else "true", project)
        checkpoint(project)
        before = path.stat()
        path.write_text(f"field,tonnes\nlong acre,7{value}\n")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert changed(project) == ["data/2025/harvest.csv"]


def test_a_folder_that_comes_back_as_it_was_is_copied_again(project):
    shell("sleep 0.03", project)
    checkpoint(project)
    shell("mv data ../away", project)
    lost = changed(project)
    shell("mv ../away data", project)
    assert changed(project) == lost
    assert "data/2025/harvest.csv" in lost


def test_a_pipe_is_passed_over_and_a_link_is_not_followed(project, tmp_path):
    write(tmp_path / "outside/private.txt", "not this project's")
    checkpoint(project)
    shell("mkfifo pipe; ln -s ../outside out; ln -s . loop", project)
    assert changed(project) == ["loop", "out"]


def test_a_store_inside_the_workspace_does_not_copy_itself(project, monkeypatch):
    monkeypatch.setenv("RECOVERY_HOME", str(project / "kept"))
    checkpoint(project)
    assert changed(project) == []


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_database_is_copied_as_committed_in_the_middle_of_a_transaction(project, journal):
    with closing(sqlite3.connect(project / "shop.db", isolation_level=None)) as app:
        app.execute(f"PRAGMA journal_mode = {journal}")
        app.execute("INSERT INTO visits VALUES ('committed')")
        app.execute("BEGIN")
        app.execute("INSERT INTO visits VALUES ('not yet')")
        assert checkpoint(project).not_covered == {}
        # Had the checkpoint opened and closed the file here, this lock would be gone.
        other = "import sqlite3; sqlite3.connect('shop.db', timeout=0).execute('BEGIN IMMEDIATE')"
        done = subprocess.run([sys.executable, "-c", other], cwd=project, capture_output=True)
        assert b"locked" in done.stderr
        shell("cp shop.db-wal ../stale; rm shop.db*; mv ../stale shop.db-wal", project, check=False)
    recover("It deleted shop.db", project)
    assert rows(project / "shop.db", "SELECT * FROM visits") == [("home",), ("committed",)]


def test_a_file_that_is_only_named_like_a_journal_is_kept(project):
    checkpoint(project)
    write(project / "notes.txt-journal", "dear diary")
    assert changed(project) == ["notes.txt-journal"]


def test_the_cap_holds_and_costs_old_large_versions_first(project, tmp_path, monkeypatch):
    monkeypatch.setenv("RECOVERY_MAX_MB", "6")
    write(project / "film.raw", os.urandom(2_000_000))
    assert list(checkpoint(project).not_covered) == [str(project / "film.raw")]
    (project / ".env").unlink()
    for _ in range(10):
        write(project / "cache.bin", last := os.urandom(1_000_000))
        assert str(project / "cache.bin") not in checkpoint(project).not_covered
        assert disk_use(tmp_path / "recovery") <= 6_000_000
    shell("rm cache.bin film.raw", project)
    statuses = recover("It deleted .env, cache.bin and film.raw", project)
    assert statuses == {".env": "restored", "cache.bin": "restored", "film.raw": "gone"}
    assert (project / "cache.bin").read_bytes() == last


def test_replaced_versions_expire(project):
    checkpoint(project)
    (project / ".env").unlink()
    checkpoint(project)
    with Store() as store, store.history.db as db:
        db.execute("UPDATE checkpoints SET taken = taken - 31 * 86400")
        db.execute("UPDATE usage SET trimmed = 0")
    write(project / "new.txt", "new")
    checkpoint(project)
    (project / "data/raw.bin").unlink()
    assert recover("It deleted .env and raw.bin", project) == {
        ".env": "gone",
        "data/raw.bin": "restored",
    }


def test_a_copy_that_a_power_cut_left_empty_is_not_offered_and_is_made_again(project):
    checkpoint(project)
    with Store() as store:
        entry = store.history.standing_at(str(project / ".env")).entry
        (copy,) = Path(store.folder).glob(f"contents.git/objects/*/{entry.content[2:]}")
        copy.unlink()
        copy.touch()
        assert not store.can_restore(entry)
    before = tree(project)
    os.utime(project / ".env")
    checkpoint(project)
    (project / ".env").unlink()
    assert recover("It deleted .env", project) == {".env": "restored"}
    assert tree(project) == before


def test_bad_input_is_named(project, tmp_path, monkeypatch):
    assert "is not a folder" in refused("checkpoint", "--dir", project / "notes.txt")
    assert "no recovery has been applied" in refused("undo", "--dir", project)
    monkeypatch.setenv("RECOVERY_MAX_MB", "lots")
    assert "RECOVERY_MAX_MB" in refused("checkpoint", "--dir", project)
    write(tmp_path / "recovery/store/history.sqlite", "this is no database, whatever its name")
    assert "cannot use the checkpoint store" in refused("checkpoint", "--dir", project)
