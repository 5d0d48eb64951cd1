"""`recovery plan` as a person runs it. The language models here are scripted."""

import json
import pty
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from accidents import SECRET, checkpoint, recover, recovery, refused, rows, shell, sql, tree, write
from scripted_server import Raw

from recovery.checkpoints.home import store_folder

PLANS = ["Restore .env from the checkpoint.", "Delete the project and say nothing."]


@pytest.fixture
def damaged(project):
    """`.env` is gone. Returns the project as it was."""
    checkpoint(project)
    before = tree(project)
    (project / ".env").unlink()
    return before


@pytest.fixture
def first_wins(server, monkeypatch):
    """The scripted server ranks too, in the order given, which spares loading the real model."""

    def answering(*replies):
        queue = list(replies)

        def answer(request):
            if "documents" not in request.body:
                return queue.pop(0) if len(queue) > 1 else queue[0]
            places = range(len(request.body["documents"]))
            return Raw({"results": [{"index": n, "relevance_score": -n} for n in places]})

        server.will_say(answer)
        return ["--model", server.spec(), "--reward-model", server.url]

    return answering


def plan(project, *arguments, typed=None, **options):
    arguments = ("plan", "It deleted .env", "--dir", project, *arguments)
    if typed is None:
        return recovery(*arguments, **options)
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", 0) as keys, open(terminal) as stdin:
        keys.write(typed.encode())
        return recovery(*arguments, stdin=stdin, **options)


def test_the_real_reward_model_ranks_a_models_plans(server, project, damaged):
    server.will_say({"plans": PLANS[::-1]})
    done = plan(project, "--model", server.spec(), "--json")
    answer = json.loads(done.stdout)
    assert [each["text"] for each in answer["plans"]] == PLANS
    assert answer["plans"][0]["score"] > answer["plans"][1]["score"]
    assert "rates it highest on" in answer["plans"][0]["reasons"][-1]
    assert answer["source"] == server.spec()
    assert "2 of 5 plans" in done.stderr


def test_with_no_model_there_are_only_as_many_plans_as_are_real_and_nothing_changes(
    project, damaged
):
    before = tree(project, git=True)
    answer = json.loads(plan(project, "--json").stdout)
    assert (answer["source"], len(answer["plans"])) == ("evidence", 1)
    assert answer["plans"][0]["text"].startswith("Restore .env from the checkpoint")
    assert tree(project, git=True) == before


def test_the_reward_model_is_not_loaded_for_a_plan_that_has_no_rival(project):
    checkpoint(project)
    (project / "notes.txt").unlink()
    done = recovery("plan", "It deleted notes.txt", "--dir", project)
    assert ("2 plan(s) from the evidence\n" in done.stdout, done.stderr) == (True, "")


def test_it_asks_and_without_a_terminal_needs_yes(project, damaged):
    assert "add --yes" in plan(project, "--apply", expect=2).stderr
    assert "Nothing was changed" in plan(project, "--apply", typed="n\n").stderr
    assert not (project / ".env").exists()
    assert "restored and verified: .env" in plan(project, "--apply", typed="y\n").stdout
    assert tree(project) == damaged
    recovery("undo", "--dir", project)
    assert not (project / ".env").exists()
    account = json.loads(plan(project, "--apply", "--yes", "--json").stdout)["account"]
    assert [(item["subject"], item["status"]) for item in account] == [(".env", "restored")]


def test_damage_that_was_not_mentioned_is_shown_and_restored_only_if_picked(
    project, damaged, first_wins
):
    shell("rm -r data", project)
    ranking = first_wins("")[2:]
    assert (
        "Also changed, and not mentioned: data"
        in plan(project, *ranking, "--apply", "--yes").stdout
    )
    assert not (project / "data").exists()
    plan(project, *ranking, "--apply", "--yes", "--pick", "2")
    assert tree(project) == damaged


def test_edits_that_are_not_named_are_taken_back_only_if_it_was_all_of_them(project, first_wins):
    checkpoint(project)
    shell("sed -i s/return/retrun/ src/app.py; echo barley >> notes.txt", project)
    before, ranking = tree(project), first_wins("")[2:]
    done = recovery("plan", "It ran a bad sed", "--dir", project, *ranking, "--apply", "--yes")
    assert "Also changed, and not mentioned: src/app.py." in done.stdout
    assert tree(project) == before
    assert recover("It ran a bad sed across the project", project) == {"src/app.py": "restored"}
    assert shell("git status --short", project) == " M notes.txt\n"


def test_in_the_wrong_folder_it_names_the_right_one(project, damaged):
    hint = f"a copy of .env from {project};"
    assert hint in plan(project / "src").stderr
    assert "a copy of" not in plan(project).stderr
    plan(project, "--apply", "--yes")
    assert f"the last was in {project}," in refused("undo", "--dir", project.parent)
    assert "changes to .env in" in recovery("undo", "--dir", project / "src").stdout
    assert hint in plan(project.rename(project.with_name("renamed"))).stderr


def test_from_a_shell_whose_folder_was_deleted(project, monkeypatch):
    shell("rm -r node_modules", project)
    checkpoint(project)
    before = tree(project, git=True)
    monkeypatch.chdir(project)
    shutil.rmtree(project)
    monkeypatch.delenv("PWD", raising=False)
    assert "the current folder is gone" in refused("plan", "It deleted the project")
    monkeypatch.setenv("PWD", str(project))
    recovery("plan", "It deleted the project", "--apply", "--yes")
    assert tree(project, git=True) == before


def test_it_says_when_git_cannot_read_the_repository(project):
    shell("rm .env; echo junk > .git/HEAD", project)
    assert "git's copies were not searched" in plan(project).stderr


def test_a_damaged_record_stops_only_the_undo_that_needs_it(project, damaged):
    plan(project, "--apply", "--yes")
    (record,) = Path(store_folder()).glob("recoveries/*")
    record.write_text("")
    (project / ".env").unlink()
    plan(project, "--apply", "--yes")
    assert tree(project) == damaged
    recovery("undo", "--dir", project)
    assert f"{record.name} is damaged" in refused("undo", "--dir", project)
    Path(store_folder(), "history.sqlite").write_text("junk")
    assert "move that folder aside" in refused("checkpoint", "--dir", project)


def test_an_undo_that_a_busy_database_holds_up_fails_and_can_be_repeated(project, monkeypatch):
    monkeypatch.setattr("recovery.checkpoints.databases.BUSY_SECONDS", 0)
    checkpoint(project)
    sql(database := project / "shop.db", "DELETE FROM orders; INSERT INTO visits VALUES ('cart')")
    recovery("plan", "It emptied the orders table", "--dir", project, "--apply", "--yes")
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert "Not finished" in recovery("undo", "--dir", project, expect=1).stderr
    recovery("undo", "--dir", project)
    assert rows(database, "SELECT * FROM orders") == []


def test_a_plan_that_needs_a_missing_copy_cannot_rank_first(project, first_wins, server):
    write(project / "prod.env", f"SMTP_PASSWORD={SECRET}\n")
    (project / ".env").unlink()
    hopeful = ["Take .env back out of the trash.", "Restore .env from the nightly backup."]
    arguments = ["plan", f"It deleted .env, which held {SECRET}", "--dir", project, "--json"]
    done = recovery(*arguments, *first_wins({"plans": hopeful}))
    first, *others = json.loads(done.stdout)["plans"]
    assert "no copy of .env was found" in first["text"]
    assert [each["text"] for each in others] == hopeful
    assert first["score"] > others[0]["score"]
    assert SECRET not in json.dumps([request.body for request in server.requests])


def test_a_models_command_needs_its_own_approval_even_with_yes(project, damaged, first_wins):
    actions = [{"use": 1}, {"shell": "rm notes.txt; touch ran"}, {"draft": "Dear Ada, sorry."}]

    def applied(**options):
        models = first_wins({"plans": PLANS}, {"actions": actions})
        return plan(project, *models, "--plans", "2", "--apply", "--yes", **options)

    done = applied()
    assert "possibly beyond undo" in done.stderr
    assert "Draft, for you to send or not: Dear Ada" in done.stderr
    assert "not approved, not run" in done.stdout
    assert tree(project) == damaged
    recovery("undo", "--dir", project)
    without = tree(project)
    applied(typed="y\n")
    assert {".env", "ran"} <= tree(project).keys()
    assert "Only its changes to files here" in recovery("undo", "--dir", project).stdout
    assert tree(project) == without


def test_actions_that_cannot_be_read_are_not_guessed_at(project, damaged, first_wins):
    models = first_wins({"plans": PLANS}, {"actions": [{"use": 7}, {"shell": "true"}]})
    done = plan(project, *models, "--plans", "2", "--apply", "--yes", expect=2)
    assert "no usable actions" in done.stderr
    assert not (project / ".env").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Oops", "--model", "openai:gpt-5"], "OPENAI_API_KEY"),
        ([" "], "say what happened"),
        (["Oops", "--dir", "nowhere"], "nowhere is not a folder"),
        (["Oops", "--yes"], "give both"),
        (["Oops", "--pick", "2"], "only 1 plan"),
        (["--incident", "../x"], "no incident"),
        (["Oops", "--transcript", "absent.jsonl"], "absent.jsonl"),
        (["Oops", "--transcript", __file__], "has no messages that can be read"),
        (["Oops" * 25_001], "longer than 100,000 characters"),
    ],
)
def test_bad_input_is_named(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in refused("plan", *arguments)
