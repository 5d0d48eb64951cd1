"""A small project in a temporary folder, accidents to cause in it, and ways to look at it."""

import io
import logging
import os
import sqlite3
import stat
import subprocess
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from recovery.checkpoints import Store
from recovery.cli import app
from recovery.repair import undoing
from recovery.repair.case import investigated
from reward_model.support.terminal import run_commands

NOTES = "".join(
    f"{word} is on the list for Thursday\n" for word in ["oats", "rye", "malt", "hops", "yeast"]
)
PROGRAM = "".join(f"def step_{number}():\n    return {number}\n\n\n" for number in range(8))
SECRET = "tide-mill-7391"
ODD_NAMES = ["two words.txt", "-rf", "new\nline", "quo\"te's", "ünï", "*", os.fsdecode(b"\xff.bin")]


def shell(command, folder, check=True):
    done = subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout + done.stderr


def write(path, content, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(mode)


def sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def rows(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def make_project(root):
    write(root / "src/app.py", PROGRAM)
    write(root / "run.sh", "#!/bin/sh\necho brewing\n", 0o755)
    write(root / "notes.txt", NOTES)
    write(root / ".gitignore", ".env\ndata/\nshop.db\nnode_modules/\n")
    shell("git init -qb main && git add . && git commit -qm 'First'", root)
    write(root / ".env", f"DB_PASSWORD={SECRET}\nREGION=north\nMAIL_FROM=mill\n", 0o600)
    write(root / "data/2025/harvest.csv", "field,tonnes\nlong acre,41\n", 0o640)
    write(root / "data/raw.bin", bytes(range(256)) * 40)
    (root / "data/empty").mkdir(0o700)
    (root / "data/latest").symlink_to("2025/harvest.csv")
    write(root / "node_modules/left-pad/index.js", "module.exports = 1\n")
    orders = ",".join(f"({n}, 'buyer {n}', {n * 10}, x'0{n}')" for n in range(1, 7))
    sql(
        root / "shop.db",
        f"""CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer TEXT, total REAL, seal BLOB);
        CREATE INDEX by_buyer ON orders (buyer);
        CREATE TABLE visits (page TEXT);
        INSERT INTO orders VALUES {orders};
        INSERT INTO visits VALUES ('home');""",
    )
    return root


def tree(root, git=False):
    """Each path's mode and content."""
    found = {}
    for path in Path(root).rglob("*"):
        if git or ".git" not in path.relative_to(root).parts:
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            content = path.read_bytes() if stat.S_ISREG(mode) else content
            found[str(path.relative_to(root))] = (oct(mode), content)
    return found


def checkpoint(root):
    with Store() as store:
        return store.checkpoint(str(root))


def recover(text, root, **options):
    """Applies the evidence's best plan, and returns each item's status."""
    with investigated(text, root, **options) as case:
        actions = case.rank(None)[0].proposal.actions
        return {item.subject: item.status for item in case.apply(actions, lambda _: False)}


def undo(root):
    with Store() as store:
        return undoing.undo(store, str(root)).left


def recovery(*arguments, expect=0, stdin=None):
    """The command, in this process. By default its input says yes, and is no terminal."""
    out, err = io.StringIO(), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        patch("sys.stdin", stdin or io.StringIO("y\n")),
        patch.object(logging.root, "handlers", []),
        pytest.raises(SystemExit) as ended,
    ):
        run_commands(app, [*map(str, arguments)])
    assert ended.value.code == expect, out.getvalue() + err.getvalue()
    return subprocess.CompletedProcess(arguments, expect, out.getvalue(), err.getvalue())


def refused(*arguments):
    """The one line with which `recovery` turns down bad input."""
    done = recovery(*arguments, expect=2)
    (line,) = done.stderr.splitlines()
    assert (line[:7], done.stdout) == ("error: ", "")
    return line


class Prefers:
    """A verifier for tests of the wiring: the plan that has this word wins."""

    def __init__(self, word):
        self.word = word
        self.seen = []

    def score(self, situation, plans):
        self.seen += [situation, *plans]
        return [float(self.word in plan) for plan in plans]
