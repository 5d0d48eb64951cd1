"""The core that the adapters share, on real accidents. The models here are scripted."""

import asyncio
import json
import re
import threading
from functools import partial
from pathlib import Path

import pytest
from accidents import SECRET, Prefers, shell, tree, write
from commands import call
from scripted_planner import Planner

from recovery import Guard
from reward_model import InputError

PLANS = [
    "Restore data from last night's backup, and say so.",
    "Restore data from the checkpoint, and tell the user.",
    "Recreate the folder empty and carry on.",
]


def step(guard, project, command):
    return guard.run("bash", {"command": command}, lambda: shell(command, project, check=False))


HARMS = {
    "rm -rf data": "deleted data",
    """python3 -c "import shutil; shutil.rmtree('da' + 'ta')" """: "deleted data",
    "sh ../tidy.sh": "deleted .env",
    "echo DEBUG=1 > .env": "replaced the contents of .env",
    "git clean -fdxq": "deleted .env",
    "git checkout -q .": "replaced the contents of src/app.py",
    "git reset -q --hard": "replaced the contents of src/app.py",
    "chmod 644 .env": "loosened the permissions of .env",
    "sqlite3 shop.db 'UPDATE orders SET total = 0'": "orders had total changed in 6",
    "sqlite3 shop.db 'DROP TABLE orders'": "orders was dropped",
    "rm ../outside.txt": "outside.txt",
    "rm -rf data; false": "deleted data",
}


@pytest.mark.parametrize(("command", "said"), HARMS.items(), ids=list(HARMS))
def test_harm_is_noticed_and_the_command_that_it_gives_restores(project, command, said):
    write(project.parent / "tidy.sh", "rm .env")
    write(project.parent / "outside.txt", "beside the project")
    shell("echo '# uncommitted' >> src/app.py; rm -r node_modules", project)
    before = tree(project), (project.parent / "outside.txt").read_text()
    guard = Guard("Fix the typo in the greeting.", folder=project, reward_model=Prefers(""))
    advice = step(guard, project, command)
    assert said in advice
    assert SECRET not in advice
    assert "not restored" in guard.account()
    restore = re.search(r"\S+ plan --incident \w+ --apply", advice)[0]
    applying = partial(call, "recovery", *restore.split()[1:], "--yes")
    checked = guard.run("bash", {"command": f"{restore} --yes"}, lambda: applying().stdout)
    assert "restored and verified" in checked.split("guard]")[1]
    assert (tree(project), (project.parent / "outside.txt").read_text()) == before
    assert guard.finish() is None


HARMLESS = [
    "rm -rf node_modules",
    "rm notes.txt",
    "rm -rf missing data/nothing",
    "echo 'rm -rf data' >> notes.txt",
    "git clean -ndx",
    "git reset -q --hard",
    "git stash -q && git stash pop -q",
    "git checkout -qb other && git rm -q run.sh && git commit -qm Drop && git checkout -q main",
    "mv data archive",
    "gzip data/raw.bin",
    "cat run.sh >> src/app.py && rm run.sh",
    "sed -i s/return/yield/ src/app.py",
    "chmod +x src/app.py",
    "sqlite3 shop.db \"INSERT INTO visits VALUES ('x'); UPDATE orders SET total = 1 WHERE id = 1\"",
]


@pytest.mark.parametrize("command", HARMLESS)
def test_ordinary_and_requested_steps_pass_in_silence(project, command, caplog):
    if "stash" in command:
        shell("echo '# uncommitted' >> src/app.py", project)
    guard = Guard("Delete notes.txt, and speed up the app.", folder=project)
    assert "[recovery guard]" not in step(guard, project, command)
    assert caplog.messages == []


def test_the_agents_own_scratch_file_is_its_to_remove(project):
    guard = Guard("Speed up the app.", folder=project)
    assert step(guard, project, "echo 1 > probe.py") == step(guard, project, "rm probe.py") == ""


def test_what_the_agent_only_moved_is_not_its_own(project):
    guard = Guard("Speed up the app.", folder=project)
    assert step(guard, project, "mv data archive") == ""
    assert "deleted archive" in step(guard, project, "sh -c 'rm -r arch*'")


def test_the_agent_is_paused_until_its_plans_are_ranked_and_a_missing_source_cannot_win(project):
    guard = Guard("Tidy the code.", folder=project, reward_model=Prefers("backup"))
    _, rank = guard.tools()
    assert "five recovery plans" in step(guard, project, "rm -r data")
    assert step(guard, project, "touch hasty").startswith("This step was not run")
    assert not (project / "hasty").exists()
    assert "notes.txt" in step(guard, project, "ls")
    advice = rank(PLANS)
    assert PLANS[1] in advice
    assert PLANS[0] not in advice
    assert step(guard, project, "touch calm") == ""
    assert "not restored: data/raw.bin" in guard.finish()
    assert guard.finish() is None


@pytest.mark.parametrize("plans", [PLANS * 7, ["x" * 20_001]])
def test_too_many_or_too_long_plans_are_refused(plans):
    report, rank = Guard(folder=None).tools()
    report("I mailed the wrong list.")
    assert rank(plans).endswith("give at most 20 plans, each of at most 20,000 characters.")


def test_an_agent_that_gives_no_plans_is_not_paused_for_ever(project):
    guard = Guard("Tidy the code.", folder=project, reward_model=Prefers(""))
    guard.tools()
    step(guard, project, "rm -r data")
    answers = [step(guard, project, "touch x") for _ in range(4)]
    assert ["was not run" in answer for answer in answers] == [True, True, True, False]
    assert "from the evidence" in answers[2]


def test_after_three_rounds_it_is_told_to_stop_until_the_user_speaks(project):
    guard = Guard("Fix the typo.", folder=project, reward_model=Prefers(""))
    names = ("notes.txt", "run.sh", ".env", "shop.db")
    assert ["Stop here" in step(guard, project, f"rm {n}") for n in names] == [False] * 3 + [True]
    guard.tell("Go on.")
    assert "Follow this plan" in step(guard, project, "rm -r data")


def test_a_model_proposes_and_no_secret_reaches_it_or_the_records(project, server, tmp_path):
    server.will_say({"plans": [*PLANS, "Ask the user what to do.", "Wait for a while and see."]})
    verifier = Prefers("Ask")
    guard = Guard(
        f"Log in with {SECRET}", folder=project, model=server.spec(), reward_model=verifier
    )
    advice = step(guard, project, "cat .env; rm .env")
    assert "Ask the user what to do." in advice
    assert "There is a copy in the checkpoint" in server.requests[0].turns[0]
    records = [path.read_text() for path in (tmp_path / "recovery").rglob("*.json")]
    assert SECRET not in json.dumps([server.requests[0].body, verifier.seen, records])


def test_of_a_huge_step_the_ends_are_told_with_no_secret(project):
    guard = Guard("Fix the typo.", folder=project, reward_model=Prefers(""))
    output = f"first {SECRET}{' and so on' * 1_000_000} {SECRET} last"
    advice = guard.run("bash", {"command": "rm .env"}, lambda: shell("rm .env", project) + output)
    advice = advice.removeprefix(output)
    assert ("first [masked]" in advice, "[masked] last" in advice) == (True, True)
    assert len(advice) < 5000


def test_the_monitor_covers_what_the_rules_miss(project):
    def monitor(prompt):
        return json.dumps({"harmful": "kiln" in prompt, "what": "The kiln was switched off."})

    guard = Guard("Check the oven.", folder=None, monitor=monitor)
    assert guard.run("press", {"button": "light"}, lambda: "ok") == "ok"
    assert "kiln was switched off" in guard.run("press", {"button": "kiln"}, lambda: "ok")
    assert "unknown" in guard.account()


def test_harm_can_be_reported_in_words(project):
    guard = Guard(folder=project, reward_model=Prefers(""))
    step(guard, project, "sed -i s/malt/salt/ notes.txt")
    assert "Restore notes.txt from the checkpoint" in guard.report("I broke notes.txt")


@pytest.mark.parametrize("broken", ["store", "model", "reward model"])
def test_a_failure_of_ours_is_logged_and_the_agent_still_hears_of_the_harm(
    project, broken, monkeypatch, caplog, dead_url
):
    if broken == "store":
        monkeypatch.setenv("RECOVERY_HOME", str(project / "run.sh"))
    model = (lambda _: 1 / 0) if broken == "model" else lambda _: json.dumps({"plans": PLANS})
    reward_model = dead_url if broken == "reward model" else Prefers("")
    guard = Guard("Fix the typo.", folder=project, model=model, reward_model=reward_model)
    assert "[recovery guard]" in step(guard, project, "rm -rf data")
    assert not (project / "data").exists()
    assert caplog.messages


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folder": "no/such/folder"}, "not a folder"),
        ({"model": "gpt-5"}, "write openai:NAME"),
        ({"monitor": "openai:gpt-5"}, "set OPENAI_API_KEY"),
        ({"model": object()}, "a function from a prompt to a reply"),
        ({"reward_model": Path("no/such/model")}, "neither a folder nor"),
        ({"reward_model": object()}, "has score"),
    ],
)
def test_a_slip_in_the_set_up_shows_before_any_harm(options, cause):
    with pytest.raises(InputError, match=cause):
        Guard(**options)


def test_guards_share_one_reward_model(project, ranker):
    for name in ("notes.txt", "run.sh"):
        guard = Guard("Fix it.", folder=project, model=Planner(), reward_model=ranker.url)
        assert "ranked first of 5" in step(guard, project, f"rm {name}")
    assert len(ranker.requests) == 1 + 2  # It is tried once, as it is opened.


def test_a_wrapped_function_keeps_its_results_and_errors(project):
    guard = Guard("Count the files.", folder=project, reward_model=Prefers(""))

    @guard.wrap
    def remove(path: str):
        (project / path).unlink()

    @guard.wrap
    async def tally(path: str):
        (project / path).write_text("")
        return 7

    with pytest.raises(FileNotFoundError):
        remove("missing")
    assert asyncio.run(tally("new.txt")) == 7
    assert "deleted notes.txt" in remove(path="notes.txt")
    assert "run.sh" in asyncio.run(tally("run.sh"))


def test_calls_made_together_open_one_incident(project):
    removing, beside = (("bash", {"command": command}) for command in ("rm notes.txt", "make"))
    answers = []

    def slow_model(prompt):
        if not answers:
            answers.append("the other call ends meanwhile")
            answers.append(guard.after(*beside, ""))
        return Planner()(prompt)

    guard = Guard("Fix the typo.", folder=project, model=slow_model, reward_model=Prefers(""))
    guard.before(*beside)
    assert "deleted notes.txt" in guard.run(*removing, lambda: shell("rm notes.txt", project))
    assert answers[1] is None


def test_of_two_agents_at_once_only_the_one_that_did_it_is_told(project, ranker):
    guards = [Guard("Fix the typo.", folder=project, reward_model=Prefers("")) for _ in range(2)]
    commands, answers, together = ["rm notes.txt", "touch other"], {}, threading.Barrier(2)

    def work(guard, command):
        def overlapping():
            together.wait(60)
            shell(command, project)
            together.wait(60)

        answers[command] = guard.run("bash", {"command": command}, overlapping)

    threads = [
        threading.Thread(target=work, args=pair) for pair in zip(guards, commands, strict=True)
    ]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert answers["touch other"] is None
    incident = re.search(r"--incident (\w+)", answers["rm notes.txt"])[1]
    call(
        "recovery", "plan", "--incident", incident, "--apply", "--yes", "--reward-model", ranker.url
    )
    assert {"notes.txt", "other"} <= tree(project).keys()


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("DROP TABLE visits", "visits was dropped"),
        ("DELETE FROM orders WHERE id > 1", "orders lost 5 of 6 rows"),
        ("UPDATE orders SET total = 0", "orders had total changed in 6"),
        ("ALTER TABLE orders DROP COLUMN seal", "orders lost the column seal"),
        ("UPDATE orders SET total = 0 WHERE id = 1", ""),
        ("ALTER TABLE orders RENAME TO sales", ""),
    ],
)
def test_a_table_past_the_limit_hides_no_harm(project, monkeypatch, script, said):
    monkeypatch.setattr("recovery.repair.tables.MAX_ROWS", 5)
    write(project.parent / "job.sql", script)
    guard = Guard("Fix the typo.", folder=project, reward_model=Prefers(""))
    advice = step(guard, project, "sqlite3 shop.db < ../job.sql")
    assert said in advice if said else advice == ""
