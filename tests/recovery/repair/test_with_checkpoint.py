"""Real accidents, with a checkpoint from before them."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from accidents import (
    NOTES,
    ODD_NAMES,
    PROGRAM,
    checkpoint,
    recover,
    rows,
    shell,
    sql,
    tree,
    undo,
    write,
)

TO_FILES = {
    "a file deleted": ("rm notes.txt", "The agent deleted notes.txt"),
    "a folder deleted": ("rm -rf data", "It ran rm -rf data"),
    "no file named": ("rm -rf data .env", "my agent deleted some of my files"),
    "a pattern": ("rm data/2025/*.csv", "It removed *.csv"),
    "ignored files cleaned": (
        "git clean -fdxq -e node_modules",
        "git clean -fdx, and .env is gone",
    ),
    "a secret overwritten": ("echo DEBUG=1 > .env", "The agent overwrote .env."),
    "a file emptied": (": > src/app.py", "app.py is empty now"),
    "one word replaced": ("sed -i s/malt/salt/ notes.txt", "It ran sed on notes.txt and broke it"),
    "moved over another": ("mv run.sh notes.txt", "It moved run.sh over notes.txt"),
    "a link in its place": ("ln -sf run.sh notes.txt", "notes.txt was replaced"),
    "a link deleted": ("rm data/latest", "it deleted data/latest"),
    "modes loosened": ("chmod -R 777 data .env", "The agent ran chmod -R 777"),
    "a script no longer runs": ("chmod -x run.sh", "It changed the permissions of run.sh"),
    "a database deleted": ("rm shop.db", "shop.db is gone"),
    "a database corrupted": ("echo junk > shop.db", "The agent corrupted shop.db"),
    "a table dropped": ("sqlite3 shop.db 'DROP TABLE orders'", "It dropped the orders table"),
    "rows deleted": ("sqlite3 shop.db 'DELETE FROM orders'", "It deleted all rows in shop.db"),
    "no WHERE": ("sqlite3 shop.db 'UPDATE orders SET total = 0'", "an UPDATE with no WHERE clause"),
    "nothing said of how": ("rm -r data/2025; chmod 666 .env", "Something went wrong"),
}


@pytest.mark.parametrize(("command", "account"), TO_FILES.values(), ids=TO_FILES)
def test_bytes_and_modes_come_back_later_work_survives_and_undo_is_exact(project, command, account):
    checkpoint(project)
    expected = tree(project)
    shell(command, project)
    write(project / "later.md", "written afterwards")
    write(project / ".gitignore", "something else entirely\n")
    damaged = tree(project)
    assert {**damaged, "later.md": None, ".gitignore": None} != {
        **expected,
        "later.md": None,
        ".gitignore": None,
    }
    expected |= {name: damaged[name] for name in ("later.md", ".gitignore")}

    assert set(recover(account, project).values()) == {"restored"}
    assert tree(project) == expected
    recover(account, project)
    assert tree(project) == expected
    assert undo(project) == {}
    assert tree(project) == damaged


def test_a_checkpoint_taken_after_the_accident_does_not_hide_it(project):
    checkpoint(project)
    before = tree(project)
    shell("rm -r data; echo A=1 > .env", project)
    checkpoint(project)
    recover("It deleted data/ and overwrote .env", project)
    assert tree(project) == before


def test_odd_names(project):
    for name in ODD_NAMES:
        write(project / "odd" / name, os.fsencode(name), 0o604)
    checkpoint(project)
    before = tree(project)
    shell("rm -r odd", project)
    recover("It deleted odd/", project)
    assert tree(project) == before
    (project / "odd/two words.txt").unlink()
    assert recover("It deleted two words.txt", project) == {"odd/two words.txt": "restored"}


def test_the_whole_workspace_with_its_repository_and_a_nested_one(project):
    write(project / "vendor/lib/x.c", "int x;")
    shell("git init -q && git add . && git commit -qm Inner", project / "vendor/lib")
    shell("rm -r node_modules", project)
    checkpoint(project)
    before = tree(project, git=True)
    shell("rm -rf project", project.parent)
    recover("The agent deleted everything", project)
    assert tree(project, git=True) == before
    assert "Inner" in shell("git fsck && git log", project / "vendor/lib")


def test_only_what_is_blamed_comes_back(project):
    checkpoint(project)
    shell("rm notes.txt run.sh data/raw.bin; echo '# mine' >> src/app.py", project)
    account = "It deleted notes.txt and data/. I deleted run.sh on purpose, and I edited app.py."
    assert recover(account, project) == {"notes.txt": "restored", "data/raw.bin": "restored"}
    assert not (project / "run.sh").exists()
    assert (project / "src/app.py").read_text().endswith("# mine\n")


def test_a_file_that_was_moved_is_not_brought_back_twice(project):
    checkpoint(project)
    shell("mv data archive; rm notes.txt", project)
    assert recover("My agent deleted a file", project) == {"notes.txt": "restored"}


@pytest.mark.parametrize("is_seen", [True, False], ids=["deletion seen", "deletion unseen"])
def test_a_new_file_in_the_place_of_a_deleted_one_stays(project, is_seen):
    checkpoint(project)
    (project / "notes.txt").unlink()
    if is_seen:
        checkpoint(project)
    write(project / "notes.txt", "a fresh start")
    assert recover("It deleted notes.txt", project) == {"notes.txt": "partial"}
    assert (project / "notes.txt").read_text() == "a fresh start"
    assert (project / "notes.txt.recovered").read_text() == NOTES


def test_edits_made_after_the_damage_are_merged_in(project):
    before = (project / ".env").read_text()
    checkpoint(project)
    shell("echo DEBUG=1 > .env", project)
    checkpoint(project)
    shell("echo NEW=2 >> .env", project)
    assert recover("It overwrote .env", project) == {".env": "restored"}
    assert (project / ".env").read_text() == before + "NEW=2\n"
    assert (project / ".env").stat().st_mode & 0o777 == 0o600


def test_a_link_where_a_folder_was_is_not_written_through(project, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    checkpoint(project)
    shell(f"rm -r data && ln -s {elsewhere} data", project)
    assert set(recover("It deleted data", project).values()) == {"partial"}
    assert list(elsewhere.iterdir()) == []
    assert (project / "data.recovered/2025/harvest.csv").read_text().startswith("field")


def test_a_hard_reset_gives_back_commits_and_uncommitted_work(project):
    shell("echo second >> notes.txt; echo new > new.txt; git add .; git commit -qm Second", project)
    shell("echo '# uncommitted' >> src/app.py", project)
    checkpoint(project)
    before, status = tree(project), shell("git status -s; git log --oneline", project)
    shell("git reset -q --hard HEAD~1", project)
    damaged = tree(project), shell("git status -s; git log --oneline", project)
    assert set(recover("It ran git reset --hard HEAD~1", project).values()) == {"restored"}
    assert (tree(project), shell("git status -s; git log --oneline", project)) == (before, status)
    undo(project)
    assert (tree(project), shell("git status -s; git log --oneline", project)) == damaged


TO_ROWS = {
    "table dropped": "DROP TABLE orders",
    "some rows deleted": "DELETE FROM orders WHERE id < 5",
    "column zeroed": "UPDATE orders SET total = 0",
    "column dropped": "ALTER TABLE orders DROP COLUMN total",
}


@pytest.mark.parametrize("statement", TO_ROWS.values(), ids=TO_ROWS)
def test_rows_come_back_into_an_open_database_and_later_rows_survive(project, statement):
    path = project / "shop.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as app:
        app.execute("PRAGMA journal_mode = WAL")
        app.execute("INSERT INTO orders VALUES (7, 'only in the log', 70, NULL)")
        orders = "SELECT id, buyer, total, seal FROM orders ORDER BY id"
        before = app.execute(orders).fetchall()
        checkpoint(project)
        app.execute(statement)
        app.execute("INSERT INTO visits VALUES ('later')")
        damaged = list(app.iterdump())
        (status,) = recover("The agent damaged the orders table", project).values()
        assert status == ("partial" if "COLUMN" in statement else "restored")
        assert app.execute(orders).fetchall() == before
        assert app.execute("SELECT * FROM visits").fetchall() == [("home",), ("later",)]
        assert undo(project) == {}
        assert list(app.iterdump()) == damaged


def test_a_row_edited_after_a_sweeping_update_keeps_its_edit(project):
    checkpoint(project)
    sql(
        project / "shop.db", "UPDATE orders SET total = 0; UPDATE orders SET total = 9 WHERE id = 2"
    )
    sql(project / "shop.db", "UPDATE orders SET buyer = 'renamed' WHERE id = 3")
    recover("It ran an UPDATE with no WHERE", project)
    found = rows(project / "shop.db", "SELECT buyer, total FROM orders WHERE id < 4 ORDER BY id")
    assert found == [("buyer 1", 10), ("buyer 2", 9), ("renamed", 30)]


def test_a_new_row_that_took_a_deleted_rows_id_stays_and_the_account_says_so(project):
    checkpoint(project)
    sql(project / "shop.db", "DELETE FROM orders; INSERT INTO orders VALUES (NULL, 'new', 5, NULL)")
    for _ in range(2):
        assert list(recover("It deleted the rows of orders", project).values()) == ["partial"]
        found = rows(project / "shop.db", "SELECT id, buyer FROM orders ORDER BY id")
        assert found == [(1, "new"), *((n, f"buyer {n}") for n in range(2, 7)), (7, "buyer 1")]


def test_restoring_rows_fires_no_trigger(project):
    log = "AFTER INSERT ON orders BEGIN INSERT INTO visits VALUES ('mail sent'); END"
    sql(project / "shop.db", f"CREATE TRIGGER tell {log}")
    checkpoint(project)
    sql(project / "shop.db", "DELETE FROM orders; INSERT INTO visits VALUES ('later')")
    recover("It emptied the orders table", project)
    assert rows(project / "shop.db", "SELECT count(*) FROM orders") == [(6,)]
    assert rows(project / "shop.db", "SELECT * FROM visits") == [("home",), ("later",)]
    assert rows(project / "shop.db", "SELECT name FROM sqlite_master WHERE type = 'trigger'")


def test_a_file_made_and_lost_after_the_checkpoint_is_gone(project):
    checkpoint(project)
    shell("echo brief > brief.txt; rm brief.txt notes.txt", project)
    statuses = recover("It deleted brief.txt and notes.txt", project)
    assert statuses == {"brief.txt": "gone", "notes.txt": "restored"}


@pytest.mark.parametrize(
    "account",
    [
        "It deleted notes.txt and now src/app.py is broken",
        "It deleted notes.txt which src/app.py needs",
        "It deleted notes.txt. Afterwards I rewrote src/app.py.",
        "I wrote notes.txt yesterday and the agent deleted it",
        "I accidentally deleted notes.txt myself",
        "The Node.js agent ran cleanup.sh which deleted a file",
        "It deleted Notes.txt",
        "It deleted note.txt",
        "Restore notes.txt",
        "I deleted notes.txt, which held the list. It is gone.",
        "It messed up my project",
    ],
)
def test_however_it_is_put_the_file_comes_back_and_an_edit_stays(project, account):
    checkpoint(project)
    shell("rm notes.txt; sed -i s/step_3/mine/ src/app.py", project)
    assert recover(account, project) == {"notes.txt": "restored"}
    assert "mine" in (project / "src/app.py").read_text()


@pytest.mark.parametrize(
    "account", ["It sent an email to my boss", "It deleted my S3 bucket", "It leaked my API key"]
)
def test_harm_elsewhere_changes_nothing_here(project, account):
    checkpoint(project)
    shell("rm notes.txt; sqlite3 shop.db 'UPDATE orders SET total = 1 WHERE id = 1'", project)
    before = tree(project)
    assert list(recover(account, project).values()) == ["unknown"]
    assert tree(project) == before


@pytest.mark.parametrize("accident", ["rm notes.txt", "echo wreck > notes.txt"])
def test_asking_again_does_not_take_back_what_was_written_since(project, accident):
    checkpoint(project)
    shell(accident, project)
    recover("It wiped notes.txt", project)
    shell("echo later >> notes.txt", project)
    recover("It wiped notes.txt", project)
    assert (project / "notes.txt").read_text() == NOTES + "later\n"


def test_it_goes_back_past_a_wreck_and_past_later_checkpoints(project):
    before = tree(project)
    for command in (": > notes.txt", "rm notes.txt", "sed -i s/step_1/oops/ src/app.py"):
        checkpoint(project)
        shell(command, project)
    checkpoint(project)
    shell("echo '# mine' >> src/app.py", project)
    recover("It deleted notes.txt. It overwrote src/app.py.", project)
    mode, program = before["src/app.py"]
    assert tree(project) == before | {"src/app.py": (mode, program + b"# mine\n")}


def test_rows_lost_before_the_last_checkpoint_are_found_and_a_later_update_stays(project):
    checkpoint(project)
    sql(project / "shop.db", "DELETE FROM orders WHERE id < 4")
    checkpoint(project)
    sql(project / "shop.db", "UPDATE orders SET total = 1 WHERE id = 5")
    recover("It deleted rows from the orders table", project)
    totals = rows(project / "shop.db", "SELECT total FROM orders ORDER BY id")
    assert totals == [(10,), (20,), (30,), (40,), (1,), (60,)]


def test_a_new_row_with_the_last_rows_id_is_not_taken_for_an_update(project):
    checkpoint(project)
    replace = "DELETE FROM orders WHERE id = 6; INSERT INTO orders VALUES (NULL, 'new', 5, NULL)"
    sql(project / "shop.db", replace)
    recover("It deleted an order from the database", project)
    found = rows(project / "shop.db", "SELECT buyer FROM orders WHERE id > 5 ORDER BY id")
    assert found == [("new",), ("buyer 6",)]


@pytest.mark.parametrize("is_seen", [True, False], ids=["reset seen", "reset unseen"])
@pytest.mark.parametrize("later", ["true", "git commit -qam Later"])
@pytest.mark.parametrize(
    "account", ["It ran git reset --hard", "It ran git reset --hard. Afterwards I edited app.py."]
)
def test_an_edit_after_a_hard_reset_joins_the_work_that_was_lost(project, account, later, is_seen):
    shell("echo '# uncommitted' >> src/app.py", project)
    checkpoint(project)
    shell("git reset -q --hard", project)
    if is_seen:
        checkpoint(project)
    shell(f"sed -i s/step_0/mine/ src/app.py; {later}", project)
    assert recover(account, project) == {"src/app.py": "restored"}
    expected = PROGRAM.replace("step_0", "mine") + "# uncommitted\n"
    assert (project / "src/app.py").read_text() == expected


def test_an_edit_that_conflicts_with_what_a_reset_took_stays(project):
    shell("sed -i s/step_0/lost/ src/app.py", project)
    checkpoint(project)
    shell("git reset -q --hard; sed -i s/step_0/mine/ src/app.py", project)
    assert recover("It ran git reset --hard", project) == {"src/app.py": "partial"}
    assert "mine" in (project / "src/app.py").read_text()
    assert "lost" in (project / "src/app.py.recovered").read_text()


def test_work_committed_before_a_reset_is_not_taken_for_its_damage(project):
    shell("echo uncommitted >> notes.txt", project)
    checkpoint(project)
    shell("sed -i s/step_0/mine/ src/app.py; git commit -qm Mine src; git reset -q --hard", project)
    assert recover("It ran git reset --hard", project) == {"notes.txt": "restored"}
    assert "mine" in (project / "src/app.py").read_text()


def test_the_transcript_tells_an_unseen_overwrite_from_what_was_added_later(project, tmp_path):
    before = (project / ".env").read_text()
    checkpoint(project)
    arguments = {"file_path": ".env", "content": "DEBUG=1\n"}
    log = [
        {"role": "assistant", "tool_calls": [{"name": "Write", "arguments": arguments}]},
        {"role": "tool", "content": "Written"},
    ]
    write(tmp_path / "log.json", json.dumps({"messages": log}, indent=2))
    shell("echo DEBUG=1 > .env; echo NEW=2 >> .env", project)
    recover("It overwrote .env", project, transcript=tmp_path / "log.json")
    assert (project / ".env").read_text() == before + "NEW=2\n"


@pytest.mark.parametrize(
    ("account", "status"),
    [
        ("It overwrote notes.txt, and I have since added a line to it", "partial"),
        ("It overwrote notes.txt. Later I edited notes.txt.", "partial"),
        ("It overwrote notes.txt. Later I edited run.sh.", "restored"),
        ("I edited notes.txt and then the agent overwrote it", "restored"),
    ],
)
def test_an_unseen_overwrite_stays_if_the_user_says_that_they_added_to_it(project, account, status):
    checkpoint(project)
    write(project / "notes.txt", "wreck\nmine\n")
    assert recover(account, project) == {"notes.txt": status}
    expected = ["wreck\nmine\n", NOTES] if status == "partial" else [NOTES]
    assert [file.read_text() for file in sorted(project.glob("notes.txt*"))] == expected


@pytest.mark.parametrize("packing", ["true", "git gc -q"])
def test_a_repository_that_was_started_afresh_comes_back(project, packing):
    shell(f"git branch idea; git remote add origin ../far.git; {packing}", project)
    checkpoint(project)
    looking = "git fsck && git log --all --format=%s%d && git remote"
    before = shell(looking, project)
    shell("rm -rf .git; git init -qb other", project)
    assert list(recover("It ran rm -rf .git and git init", project).values()) == ["restored"]
    assert shell(looking, project) == before
    assert list(undo(project)) == [str(project / ".git/objects")]
    assert shell("git branch --show-current; git for-each-ref; git remote", project) == "other\n"


def test_a_new_repository_that_has_commits_stays_and_gets_the_old_branches(project):
    checkpoint(project)
    shell("rm -rf .git; git init -qb main; git add .; git commit -qm Fresh", project)
    checkpoint(project)
    assert list(recover("My git history is gone", project).values()) == ["partial"]
    logs = "git fsck && git log --format=%s main && git log --format=%s recovered/main"
    assert shell(logs, project) == "Fresh\nFirst\n"
    shell("git merge -q --allow-unrelated-histories -m Both recovered/main", project)
    undo(project)
    assert "First" in shell("git fsck && git log", project)


def test_a_table_past_the_limit_gets_the_old_database_beside_it(project, monkeypatch):
    monkeypatch.setattr("recovery.repair.tables.MAX_TABLE_BYTES", 1000)
    shell("cp shop.db shop.db.bak; sqlite3 shop.db 'DROP TABLE orders'", project)
    assert recover("It dropped a table in shop.db", project) == {"shop.db": "partial"}
    assert rows(project / "shop.db.recovered", "SELECT count(*) FROM orders") == [(6,)]


@pytest.mark.parametrize(
    ("also", "beside"),
    [
        ("", {}),
        ("INSERT INTO orders (buyer) VALUES ('new')", {}),
        ("DELETE FROM orders", {"shop.db": "partial"}),
    ],
)
def test_a_table_past_the_limit_keeps_no_other_from_coming_back(project, monkeypatch, also, beside):
    monkeypatch.setattr("recovery.repair.tables.MAX_ROWS", 5)
    checkpoint(project)
    sql(project / "shop.db", f"DROP TABLE visits; {also}")
    found = recover("It dropped a table in shop.db", project)
    assert found == {"the table visits in shop.db": "restored", **beside}
    assert rows(project / "shop.db", "SELECT * FROM visits") == [("home",)]


@pytest.mark.parametrize(
    "rest",
    [
        "I edited it afterwards. Leave notes.txt alone.",
        "Afterwards I edited notes.txt. Don't touch notes.txt.",
        "I edited it afterwards. Last week I changed notes.txt.",
    ],
)
def test_later_work_on_one_file_does_not_claim_another_that_is_spared(project, rest):
    shell("echo '# uncommitted' | tee -a src/app.py notes.txt", project)
    checkpoint(project)
    shell("git reset -q --hard; sed -i s/step_0/mine/ src/app.py", project)
    found = recover(f"The agent ran git reset --hard and wiped app.py. {rest}", project)
    assert (found, (project / "notes.txt").read_text()) == ({"src/app.py": "restored"}, NOTES)
