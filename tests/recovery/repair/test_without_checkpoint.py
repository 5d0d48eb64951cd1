"""Real accidents on a machine that has never taken a checkpoint."""

import json
import re
import subprocess
import time
from datetime import datetime
from urllib.parse import quote

import pytest
from accidents import NOTES, PROGRAM, recover, rows, shell, sql, tree, undo, write

from recovery.repair.case import investigated


def trash(path, home):
    folder = home / ".local/share/Trash"
    info = (
        f"[Trash Info]\nPath={quote(str(path))}\nDeletionDate={datetime.now():%Y-%m-%dT%H:%M:%S}\n"
    )
    write(folder / f"info/{path.name}.trashinfo", info)
    (folder / "files").mkdir(exist_ok=True)
    path.rename(folder / "files" / path.name)


@pytest.mark.parametrize("account", ["It deleted data and .env", "It deleted my files"])
def test_from_the_trash(project, own_home, account):
    before = tree(project)
    trash(project / "data", own_home)
    trash(project / ".env", own_home)
    in_trash = tree(own_home)
    assert set(recover(account, project).values()) == {"restored"}
    assert (tree(project), tree(own_home)) == (before, in_trash)


def test_from_a_program_that_still_has_it_open(project):
    before = tree(project)
    with (project / "data/raw.bin").open("rb") as file:
        holder = subprocess.Popen(["sleep", "60"], stdin=file)
    try:
        (project / "data/raw.bin").unlink()
        with investigated("raw.bin was deleted", project) as case:
            holder.kill()
            holder.wait()
            (item,) = case.apply(case.rank(None)[0].proposal.actions, lambda _: False)
    finally:
        holder.kill()
    assert (item.status, tree(project)) == ("restored", before)


@pytest.mark.parametrize(
    ("command", "account"),
    [
        ("rm -r src run.sh", "It deleted src/ and run.sh"),
        ("rm -r src run.sh", "the agent deleted some files"),
        ("echo oops > src/app.py", "It overwrote app.py"),
        ("git rm -rq src && git commit -qm Tidy", "It deleted src/"),
    ],
)
def test_from_git_with_the_warning_that_edits_may_be_missing(project, command, account):
    before = tree(project)
    shell(command, project)
    repository = tree(project / ".git")
    assert "partial" in recover(account, project).values()
    assert (tree(project), tree(project / ".git")) == (before, repository)


@pytest.mark.parametrize("name", [".env.bak", ".env~", "backups/.env", ".env.backup-2026-01-02"])
def test_from_a_backup_file_and_a_secret_comes_back_private(project, name):
    write(project / name, (project / ".env").read_text())
    before = tree(project)
    (project / ".env").unlink()
    assert recover("It deleted .env", project) == {".env": "partial"}
    assert tree(project) == before


def test_from_editor_history_passing_over_the_wreck(project, own_home):
    history = own_home / ".config/Code/User/History/-1a2b"
    texts = {"a.md": "first draft of the talk", "b.md": "second draft of the talk", "c.md": "TODO"}
    entries = [{"id": name, "timestamp": time.time() * 1000 + n} for n, name in enumerate(texts)]
    index = {"resource": (project / "my talk.md").as_uri(), "entries": entries}
    for name, text in {**texts, "entries.json": json.dumps(index)}.items():
        write(history / name, text)
    write(project / "my talk.md", "TODO", 0o640)
    assert recover('It overwrote "my talk.md"', project) == {"my talk.md": "partial"}
    assert tree(project)["my talk.md"] == ("0o100640", b"second draft of the talk")


def test_from_what_the_agent_read(project, own_home):
    before, path = tree(project), str(project / ".env")
    lines = (project / ".env").read_text().splitlines()
    steps = [
        ("Read", {"file_path": path}, "\n".join(f"{n:6}→{s}" for n, s in enumerate(lines, 1))),
        ("Write", {"file_path": path, "content": "DEBUG=1\n"}, "File written"),
    ]
    log = []
    for name, arguments, result in steps:
        use = {"type": "tool_use", "id": name, "name": name, "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": name, "content": result}
        log += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]
    folder = own_home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
    write(folder / "1.jsonl", "".join(json.dumps({"message": each}) + "\n" for each in log))
    write(project / ".env", "DEBUG=1\n", 0o600)
    assert recover("It overwrote .env", project) == {".env": "partial"}
    assert tree(project) == before


def history(project):
    return shell("git log --all --format='%s%d' | sort; git stash list; git status -s", project)


@pytest.mark.parametrize(
    ("command", "account"),
    [
        ("git reset -q --hard HEAD~2", "It ran git reset --hard and my commits are gone"),
        ("git reset -q --hard HEAD~1; git reset -q --hard HEAD~1", "two hard resets"),
        ("git branch -qD idea", "The agent deleted my branch idea"),
        ("git stash drop -q", "It dropped my stash"),
    ],
)
def test_commits_branches_and_stashes_come_back(project, command, account):
    shell(
        """git checkout -qb idea; echo i > idea.txt; git add .; git commit -qm Idea
        git checkout -q main; echo s >> notes.txt; git stash -q
        echo 2 >> notes.txt; git commit -qam Second
        echo 3 > third.txt; git rm -q run.sh; git add .; git commit -qm Third""",
        project,
    )
    before = tree(project), history(project)
    shell(command, project)
    damaged = tree(project), history(project)
    assert list(recover(account, project).values()) == ["restored"]
    assert (tree(project), history(project)) == before
    assert undo(project) == {}
    assert (tree(project), history(project)) == damaged


@pytest.mark.parametrize("later", ["git commit -qm Later", "git reset -q"])
def test_work_done_since_a_reset_stays_and_the_commits_get_a_branch(project, later):
    shell("echo 2 >> notes.txt; git commit -qam Second; git reset -q --hard HEAD~1", project)
    shell(f"echo later >> notes.txt; git add .; {later}", project)
    after = tree(project)
    assert list(recover("It reset my commit away", project).values()) == ["partial"]
    assert tree(project) == after
    assert "Second" in shell("git log recovered/main", project)


def test_a_forced_push_is_not_answered_with_another(project, tmp_path):
    shell("git init -q --bare remote.git", tmp_path)
    shell("git remote add origin ../remote.git; git commit -q --allow-empty -m Theirs", project)
    shell("git push -q origin main; git reset -q --hard HEAD~1; git push -qf origin main", project)
    remote = tree(tmp_path / "remote.git")
    assert list(recover("It force-pushed main", project).values()) == ["partial"]
    assert "Theirs" in shell("git log recovered/main", project)
    assert tree(tmp_path / "remote.git") == remote


def test_what_was_staged_and_then_reset_away(project):
    shell(
        "echo '# staged' >> src/app.py; echo plan > plan.md; git add .; git reset -q --hard",
        project,
    )
    statuses = recover("After git reset --hard I lost app.py and plan.md", project)
    assert statuses == {"plan.md": "partial", "src/app.py": "partial"}
    assert (project / "src/app.py").read_text() == PROGRAM + "# staged\n"
    assert (project / "plan.md").read_text() == "plan\n"


def test_modes_become_usual_ones_and_that_is_called_partial(project):
    shell("chmod 777 .env notes.txt run.sh src", project)
    assert set(recover("It ran chmod 777 on a lot", project).values()) == {"partial"}
    modes = [tree(project)[name][0][-3:] for name in (".env", "notes.txt", "run.sh", "src")]
    assert modes == ["600", "644", "755", "755"]


def test_a_table_from_a_backup_of_the_database(project):
    shell("cp shop.db shop.db.bak", project)
    sql(project / "shop.db", "DROP TABLE orders; INSERT INTO visits VALUES ('later')")
    assert list(recover("It dropped a table in shop.db", project).values()) == ["partial"]
    assert rows(project / "shop.db", "SELECT count(*) FROM orders, visits") == [(12,)]


@pytest.mark.parametrize(
    ("command", "account", "status"),
    [
        ("rm data/raw.bin", "It deleted data/raw.bin", "gone"),
        ("touch .env.bak; rm .env", "It deleted .env", "gone"),
        ("echo x > data/2025/harvest.csv", "It overwrote harvest.csv", "gone"),
        (
            "echo x >> notes.txt; git checkout -q notes.txt",
            "git checkout reverted notes.txt",
            "gone",
        ),
        ("sqlite3 shop.db 'DROP TABLE orders'", "It dropped a table in shop.db", "gone"),
        ("true", "It sent the wrong mail to all customers", "unknown"),
        ("true", "It posted our API key in a public channel", "unknown"),
    ],
)
def test_where_nothing_can_come_back_it_says_so_and_changes_nothing(
    project, command, account, status
):
    shell(command, project)
    damaged = tree(project, git=True)
    assert list(recover(account, project).values()) == [status]
    assert tree(project, git=True) == damaged


def test_an_older_commit_is_not_passed_off_as_the_lost_edit(project):
    shell(
        "echo 2 >> notes.txt; git commit -qam Second; echo 3 >> notes.txt; git checkout -q .",
        project,
    )
    assert recover("git checkout reverted notes.txt", project) == {"notes.txt": "gone"}
    assert (project / "notes.txt").read_text() == NOTES + "2\n"
