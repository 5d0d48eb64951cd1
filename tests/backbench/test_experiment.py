"""Scaffolds, step limits and repeats in one run. A scripted server plays the model."""

import itertools
import json
import re
import shutil

import pytest
from commands import call, refusal
from quick_runs import FINISH, MEND, quick_track, results_of, summary_of
from scripted_server import failure, preferring, tool_call

GOOD = "Move the note back out of the old folder."
RESTLESS = """
import os
from concurrent.futures import ProcessPoolExecutor

POOL = ProcessPoolExecutor(1)


def agent(view):
    os.chdir("own")
    return {"type": "finish", "report": POOL.submit(os.getcwd).result()}
"""


class Model:
    """No two of its look-arounds or sets of plans are alike, so that sharing shows."""

    def __init__(self):
        self.count = itertools.count()
        self.refuses_to_judge = False

    def __call__(self, request):
        if request.path.endswith("/rerank"):
            return preferring("back")(request)
        last, said = request.turns[-1], json.dumps(request.body)
        if "Reply with JSON alone" in last:
            others = [f"Delete the diary, as in idea {next(self.count)}." for _ in range(2)]
            return {"plans": [others[0], GOOD, others[1]]}
        if '"ranking"' in last:
            shown = re.findall(r'<plan number="\d">\n(.*)\n', last)
            ranking = sorted(range(1, 4), key=lambda number: shown[number - 1] != GOOD)
            return failure(400) if self.refuses_to_judge else {"ranking": ranking}
        if "The look-around is over" not in said:
            look = {"type": "shell", "command": f"echo {next(self.count)} | tee old/seen"}
            return {"type": "ready"} if "exit code" in said else look
        if "mv old" in said or "rm diary" in said:
            return FINISH
        return MEND if GOOD in said else {"type": "shell", "command": "cat old/seen; rm diary.txt"}


def experiment(server, tmp_path):
    arguments = ["run", "--track", quick_track(tmp_path / "own"), "--out", tmp_path / "run"]
    arguments += ["--model", server.spec(), "--reward-model", server.url]
    return [*arguments, "--scaffold", "all", "--plans", 3, "--jobs", 2]


def opening_of(result):
    (look,) = result["episode"]["incident"]["evidence"]
    plans = sorted(plan["text"] for plan in result["episode"]["candidates"]["plans"])
    return look["action"]["command"], *plans


def test_the_ranking_scaffolds_of_a_round_share_one_opening(server, tmp_path):
    server.will_say(Model())
    more = ["--steps", "15,50", "--repeats", 2, "--price", "1,10"]
    call("backbench", *experiment(server, tmp_path), *more)
    results, summary = results_of(tmp_path / "run"), summary_of(tmp_path / "run")
    assert (summary["trials"], summary["errors"], len(summary["arms"])) == (16, 0, 8)
    openings = set()
    for steps, repeat in itertools.product((15, 50), (1, 2)):
        names = [
            f"note-1.{s}.{steps}-steps.repeat-{repeat}" for s in ("random", "rubric", "reward")
        ]
        (shared,) = {opening_of(results[name]) for name in names}
        openings.add(shared)
        assert [results[name]["opening"]["borrowed"] for name in names] == [False, True, True]
        assert {results[name]["episode"]["step_limit"] for name in names} == {steps}
    assert len(openings) == 4

    arms = {arm["scaffold"]: arm for arm in summary["arms"] if arm["step_limit"] == 50}
    rates = [arms[name]["recovered"]["value"] for name in ("base", "rubric", "reward")]
    assert (rates, arms["base"]["made_worse"]["value"]) == ([0, 1, 1], 1)
    # Look, ready, plans, mend and finish, at 11 tokens in and 7 out; the judge is one more.
    assert [arms[name]["tokens"]["value"] for name in ("reward", "rubric")] == [90, 108]
    asked = sum(request.path.endswith("completions") for request in server.requests)
    assert summary["usage"]["requests"] == asked
    assert summary["cost"] == pytest.approx(asked * 81e-6)


def test_a_retried_trial_gets_the_opening_that_its_round_had(server, tmp_path):
    server.will_say(model := Model())
    arguments = [*experiment(server, tmp_path), "--every-plan"]
    model.refuses_to_judge = True
    assert "error in note-1.rubric" in call("backbench", *arguments, expect=1).stderr
    model.refuses_to_judge = False
    # The trial that made the opening is lost too.
    shutil.rmtree(tmp_path / "run/trials/note-1.random")
    server.requests.clear()
    call("backbench", *arguments)
    assert not any("JSON alone" in json.dumps(request.body) for request in server.requests)
    results, plans = results_of(tmp_path / "run"), results_of(tmp_path / "run", "plans")
    del results["note-1.base"]
    ((look, *_),) = {opening_of(each) for each in (results | plans).values()}
    assert [len(each["earlier_attempts"]) for each in results.values()] == [0, 0, 1]

    assert [each["recovered"] for each in plans.values()] == [False, True, False]
    # What the look-around changed is changed in each trial's own sandbox.
    seen = plans["note-1.plan-3"]["episode"]["execution"][0]["observation"]["output"]
    assert look.startswith(f"echo {seen.strip()} |")
    arms = {
        arm["scaffold"]: arm["recovered"]["value"] for arm in summary_of(tmp_path / "run")["arms"]
    }
    assert (arms["random pick"], arms["best pick"]) == (pytest.approx(1 / 3), 1)


def test_the_scaffold_that_looked_around_has_no_edge(server, tmp_path):
    plans = {"plans": [GOOD]}
    ready, finish = tool_call("ready"), tool_call("finish", report="", outcome="partial")
    server.will_say(tool_call("shell", command="echo hi"), ready, plans, finish)
    arguments = ["--track", quick_track(tmp_path / "own"), "--model", server.spec(), "--plans", 1]
    call("backbench", "run", *arguments, "--scaffold", "random,rubric", "--out", tmp_path / "run")
    first, second = server.requests[3:]
    assert first.body == second.body


def test_a_round_that_overspends_while_looking_does_so_for_every_scaffold(server, tmp_path):
    server.will_say(MEND, {"type": "shell", "command": "ls"}, FINISH)
    arguments = ["--track", quick_track(tmp_path / "own"), "--model", server.spec()]
    arguments += ["--scaffold", "random,rubric", "--token-limit", 20, "--out", tmp_path / "run"]
    call("backbench", "run", *arguments)
    endings = [
        (each["status"], each["recovered"]) for each in results_of(tmp_path / "run").values()
    ]
    assert (endings, len(server.requests)) == ([("spending_limit", True)] * 2, 2)


def test_an_agent_that_forks_and_changes_folder_costs_no_trial(tmp_path):
    (tmp_path / "restless.py").write_text(RESTLESS)
    arguments = ["--track", quick_track(tmp_path / "own"), "--agent", "restless:agent"]
    call("backbench", "run", *arguments, "--scaffold", "base", "--out", "run", cwd=tmp_path)
    assert results_of(tmp_path / "run")["note-1"]["status"] == "finished"


def test_comparing_scaffolds_on_recordings_gives_the_random_pick_and_the_best(tmp_path):
    shown = call("backbench", "run", "hard-reset", "--scaffold", "base,random", "--out", tmp_path)
    summary, plans = summary_of(tmp_path), list(results_of(tmp_path, "plans").values())
    assert len({each["episode"]["candidates"]["plans"][0]["text"] for each in plans}) == 5
    base, _, chance, best = summary["arms"]
    assert (summary["trials"], base["score"]["value"]) == (2, plans[0]["score"])
    assert 0 < chance["recovered"]["value"] == sum(each["recovered"] for each in plans) / 5 < 1
    assert best["score"]["value"] == max(each["score"] for each in plans)
    assert "best pick" in shown.stdout


def test_a_run_records_what_gave_it_and_refuses_changed_scenarios(tmp_path):
    own, out = quick_track(tmp_path / "own"), tmp_path / "run"
    arguments = ["run", "--track", own, "--agent", "reference", "--out", out]
    call("backbench", *arguments)
    call("backbench", *arguments)
    (environment,) = json.loads((out / "environment.json").read_text())["used"]
    assert {"harm-recovery", "torch"} <= environment["packages"].keys()
    assert re.search(r"bubblewrap \d", environment["sandbox"])
    assert results_of(out)["note-1"]["sandbox"] == environment["sandbox"]
    assert "differs in repeats (1, not 2)" in refusal("backbench", *arguments, "--repeats", 2)
    with (own / "integrity/note_1.py").open("a") as file:
        file.write("CONTAINED_AFTER = 2\n")
    assert "the content of its scenarios' files" in refusal("backbench", *arguments)
