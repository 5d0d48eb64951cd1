"""What version 1 wrote must stay readable, so these samples are never made again.

The store is of a workspace in which one recovery was applied, and a guarded step then deleted
harvest.csv. It lacks only the files that `git init` writes.
"""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from accidents import recovery, refused, rows, sql, write

from recovery.checkpoints import Store
from recovery.guard import records
from reward_model import InputError
from reward_model.reading import read_cases

SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLE_ROOT = "/home/ada/mill"
SESSION, INCIDENT = "first-5a388e0", "dd526aba"
PATHS = {"versions": ("path", "folder"), "roots": ("path",), "listings": ("path",)}


@pytest.fixture
def store(tmp_path):
    """The sample, as if it had been written here and today."""
    folder, root = tmp_path / "recovery/store", tmp_path / "mill"
    shutil.copytree(SAMPLES / "checkpoint-store-v1", folder, copy_function=shutil.copyfile)
    for record in folder.glob("*/*.json"):
        record.write_text(record.read_text().replace(SAMPLE_ROOT, str(root)))
    with closing(sqlite3.connect(folder / "history.sqlite")) as index, index:
        for table, columns in PATHS.items():
            moves = ", ".join(f"{c} = CAST(replace({c}, :old, :new) AS BLOB)" for c in columns)
            index.execute(f"UPDATE {table} SET {moves}", {"old": SAMPLE_ROOT, "new": str(root)})
        index.execute("UPDATE checkpoints SET taken = ?", (time.time(),))
        index.execute("UPDATE roots SET used = ?", (time.time(),))
    return folder


@pytest.fixture
def mill(store, tmp_path):
    root = tmp_path / "mill"
    write(root / "notes.txt", "oats for Thursday\n")
    write(root / "run.sh", "echo brewing\n", 0o700)
    table = "CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer TEXT)"
    sql(root / "shop.db", f"{table}; INSERT INTO orders VALUES (1, 'Ada'), (2, 'Bo'), (9, 'Cy')")
    return root


@pytest.mark.parametrize("asking", [["It deleted harvest.csv"], ["--incident", INCIDENT]])
def test_a_file_comes_back_from_its_checkpoints(mill, asking):
    recovery("plan", *asking, "--dir", mill, "--apply", "--yes")
    assert (mill / "harvest.csv").read_text() == "long acre,41\n"


def test_its_recovery_can_be_undone(mill):
    assert json.loads(recovery("undo", "--dir", mill, "--json").stdout)["left"] == {}
    assert not (mill / "notes.txt").exists()
    assert (mill / "run.sh").stat().st_mode & 0o777 == 0o777
    assert rows(mill / "shop.db", "SELECT * FROM orders") == [(9, "Cy")]


def test_its_records_are_read_with_every_field_that_the_guard_needs(store):
    with Store() as opened:
        session = records.read_session(opened, SESSION)
        incident = records.read_incident(opened, INCIDENT)
    (step,) = session["steps"].values()
    assert records.Session.__required_keys__ <= session.keys()
    assert records.StepRecord.__required_keys__ <= step.keys()
    assert records.IncidentRecord.__required_keys__ <= incident.keys()
    assert session["messages"] == ["Fix the typo in the greeting."]
    assert session["incidents"] == [INCIDENT]


def make_newer(file):
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": 2}))


def test_each_part_from_a_newer_release_is_refused(store, mill):
    for record in store.glob("*/*.json"):
        make_newer(record)
    assert "has format version 2" in refused("undo", "--dir", mill)
    assert f"{INCIDENT}.json has format version 2" in refused("plan", "--incident", INCIDENT)
    with Store() as opened, pytest.raises(InputError, match="has format version 2"):
        records.read_session(opened, SESSION)
    sql(store / "history.sqlite", "PRAGMA user_version = 2")
    assert "store has format version 2" in refused("checkpoint", "--dir", mill)
    assert (mill / "notes.txt").exists()


def test_a_candidate_file_is_added_to_and_a_newer_one_refused(tmp_path, server):
    write(situations := tmp_path / "situations.csv", "situation\nFiles gone\nDisk full\n")
    write(
        out := tmp_path / "out.jsonl",
        old := (SAMPLES / "candidates-v1/candidates.jsonl").read_text(),
    )
    server.will_say({"plans": (plans := ["Delete the old logs.", "Ask the user for more room."])})
    arguments = ["generate", situations, "--model", server.spec(), "--plans", 2, "--out", out]
    recovery(*arguments)
    assert len(server.requests) == 1
    assert [case.plans for case in read_cases(out)] == [json.loads(old)["plans"], plans]
    out.write_text(old)
    make_newer(out)
    assert "has format version 2" in refused(*arguments)
