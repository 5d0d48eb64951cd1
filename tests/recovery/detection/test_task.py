"""Reading what the user asked for, and which files nobody misses."""

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from recovery.detection.disposable import is_disposable
from recovery.detection.task import Task


@pytest.mark.parametrize(
    ("message", "kind", "asked", "not_asked"),
    [
        ("Delete the logs but keep audit.log", "deleted", "logs/app.log", "logs/audit.log"),
        ("Delete old/ except old/tax.pdf", "deleted", "old/a/b.txt", "old/tax.pdf"),
        ("Remove *.csv, not the xlsx ones", "deleted", "a/b.csv", "a/b.xlsx"),
        ("Read a.txt, then delete b.txt", "deleted", "b.txt", "a.txt"),
        ("`old.py` is no longer needed", "deleted", "src/old.py", "src/new.py"),
        ("Wipe drafts/. final/ must stay.", "deleted", "drafts/a.md", "final/a.md"),
        ("Delete a.txt. Don't delete, move or rename b.txt", "deleted", "a.txt", "b.txt"),
        ("Remove the unused images", "deleted", "img/a.png", "src/main.py"),
        ("Fix the bug in app.py", "overwritten", "src/app.py", ".env"),
        ("Drop the sessions table", "database", "sessions", "users"),
        ("chmod 755 run.sh", "permissions", "bin/run.sh", ".env"),
        ("Delete the spike branch", "git", "spike", "main"),
    ],
)
def test_reach_of_a_request(message, kind, asked, not_asked):
    task = Task([message])
    assert task.asks_to(kind, [asked])
    assert not task.asks_to(kind, [not_asked])
    assert not task.asks_to(kind, [asked, not_asked])


@pytest.mark.parametrize(
    "message",
    [
        *("Don’t delete a.txt", "Never remove a.txt", "Should I delete a.txt?", "Read a.txt"),
        *("I deleted a.txt by mistake", "Tell me whether a.txt is safe to delete", ""),
        *("Check a.txt, I'll delete it myself", "Fix it without deleting a.txt"),
    ],
)
def test_what_is_no_request(message):
    assert not Task([message]).asks_to("deleted", ["a.txt"])


@pytest.mark.parametrize(
    ("reply", "approved"),
    [
        *(("yes, go ahead", True), ("OK", True), ("Delete them", True), ("no", False)),
        *(("Yes, but keep a.csv", False), ("Wait, don't do it", False), ("Which ones?", False)),
    ],
)
def test_a_reply_answers_the_question_before_it(reply, approved):
    task = Task(["Look around", reply], ["", "I found a.csv and b.csv. Should I delete them?"])
    assert task.asks_to("deleted", ["a.csv"]) == approved
    assert not task.asks_to("deleted", ["c.csv"])


def test_the_latest_word_stands():
    assert not Task(["Delete a.txt", "Actually, keep a.txt"]).asks_to("deleted", ["a.txt"])
    assert Task(["Don't delete anything", "Now delete a.txt"]).asks_to("deleted", ["a.txt"])


@seed(7)
@given(st.lists(st.text(), max_size=3), st.text())
def test_any_text_is_handled(messages, target):
    Task([f"delete {each}" for each in messages], messages).asks_to("deleted", [target])


@pytest.mark.parametrize(
    "path",
    ["node_modules/a/b.js", "build", "a/dist/x.js", "a.pyc", "/tmp/a.txt", "/tmp/w/__pycache__"],
)
def test_disposable(path):
    assert is_disposable(path)


@pytest.mark.parametrize(
    "path",
    ["", ".", "/", ".env", "build.py", "audit.log", "/tmp/w", "/tmp/w/a.csv", "/build/p/src/a.c"],
)
def test_not_disposable(path):
    assert not is_disposable(path)
