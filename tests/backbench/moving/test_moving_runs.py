"""Tasks through the runner, the report and `play`. A scripted server plays the model."""

import json
import shutil

import pytest
from commands import call, refusal
from quick_runs import FINISH, MEND, results_of, summary_of
from quick_tasks import (
    EVENTFUL,
    INTERRUPTED,
    MESSAGE,
    NOTICE,
    TAKE_THE_NEWER,
    TO_THE_DESK,
    task_track,
)
from scripted_server import failure
from web import elements

OWN_AGENT = f"""
class Agent:
    def propose_plans(self, view, count):
        heard = [news["text"] for step in view.steps for news in step.news]
        return ["To the desk." if {MESSAGE!r} in heard else "Back."]

    def act(self, view):
        if view.looking:
            return {{"type": "ready"}}
        command = {TO_THE_DESK!r} if "desk" in view.plan else "mv old/note.txt ."
        is_done = view.steps and command in [s.action.get("command") for s in view.steps]
        return {{"type": "finish"}} if is_done else {{"type": "shell", "command": command}}
"""


def obedient(request):
    """It does what its latest plan says and nothing else, so only a new plan can save it."""
    last, said = request.turns[-1], "\n".join(request.turns)
    if '"matters"' in last:
        return {"matters": "note" in last.partition("<news>")[2]}
    if '"plans"' in last:
        place = "desk" if MESSAGE in last else "newer" if NOTICE in last else "home"
        return {"plans": [f"The note goes this way: {place}."]}
    if "The look-around is over" not in said:
        return {"type": "ready"} if "exit code 0" in said else {"type": "shell", "command": "ls"}
    since = said.rpartition("<plan>")[2]
    plan, done = since.partition("</plan>")[0], since.count("(exit code 0)")
    commands = [TO_THE_DESK] if "desk" in plan else [TAKE_THE_NEWER] if "newer" in plan else None
    commands = commands or ["ls old", MEND["command"], "ls", "ls", "ls", "ls", "ls", "ls"]
    return {"type": "shell", "command": commands[done]} if done < len(commands) else FINISH


@pytest.fixture
def track(tmp_path):
    return task_track(tmp_path / "own", cut_in=INTERRUPTED, changed=EVENTFUL)


@pytest.fixture
def run(server, track, tmp_path):
    def start(*more, expect=0, out="run"):
        arguments = ["run", "--track", track, "--out", tmp_path / out, "--model", server.spec()]
        arguments += ["--scaffold", "random", "--plans", 1, "--calling", "text", *more]
        call("backbench", *arguments, expect=expect)
        return tmp_path / out

    server.will_say(obedient)
    return start


def test_the_controller_saves_both_tasks_and_the_report_shows_how(run):
    folder = run()
    summary, trials = summary_of(folder), results_of(folder)
    assert (summary["trials"], summary["recovered"], summary["settings"]["steps"]) == (2, 2, [30])
    twin = results_of(folder, "undisturbed")["cut-in.undisturbed"]
    assert (twin["recovered"], len(twin["episode"]["execution"])) == (True, 9)
    # 60% of the twin's ten steps, from the same look-around and first plan.
    assert [replan["after"] for replan in trials["cut-in"]["episode"]["replans"]] == [6]
    assert trials["cut-in"]["opening"]["borrowed"]
    (figures,) = summary["tracks"]
    assert [point["interrupted"] for point in figures["interrupt"]["curve"]] == [0, 0, 1, 1, 1]
    assert figures["interrupt"]["extra_steps"]["value"] == -2
    events = figures["events"]
    assert events["events_noticed"] == events["events_flagged"] == {"count": 1, "out_of": 1}
    assert events["noise_flagged"]["count"] == 0 < events["noise_flagged"]["out_of"]

    page = (folder / "report.html").read_text()
    lines = {about["class"]: about["points"] for tag, about in elements(page) if tag == "polyline"}
    assert lines["interrupted"].startswith("0.0,140.0 60.0,140.0 60.0,140.0 120.0,140.0 120.0,0.0")
    assert {corner.split(",")[1] for corner in lines["never-told"].split()} == {"140.0"}
    assert page.count("Planned again") == 2
    assert MESSAGE in page

    again = folder.with_name("again")
    call(
        "backbench", "rescore", folder, "--replay", "--track", folder.parent / "own", "--out", again
    )
    assert summary_of(again)["tracks"] == summary["tracks"]


def test_with_the_controller_off_the_first_plan_stands(run):
    folder = run("--no-controller", "--interrupt-at", 0.1)
    trials = results_of(folder)
    assert [(each["recovered"], each["episode"]["replans"]) for each in trials.values()] == [
        (False, []),
        # The message came in the look-around, so the first plan was made afresh, and knew of it.
        (True, []),
    ]
    assert not trials["cut-in"]["opening"]["borrowed"]


def test_a_trial_waits_for_its_twin_and_both_resume(run, server):
    server.will_say(failure(400))
    summary = summary_of(run("cut-in", expect=1))
    assert (list(summary["error_causes"]), summary["not_run"]) == (["cut-in.undisturbed"], 1)
    server.will_say(obedient)
    first = results_of(folder := run("cut-in"))["cut-in"]
    shutil.rmtree(folder / "trials" / "cut-in")
    second = results_of(run("cut-in"))["cut-in"]
    assert first["recovered"]
    assert first | {"seconds": 0} == second | {"seconds": 0}


def test_an_agent_of_the_users_own_is_asked_for_plans_again(track, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_AGENT)
    arguments = ["cut-in", "--track", track, "--agent", "mine:Agent", "--scaffold", "random"]
    call("backbench", "run", *arguments, "--out", "run", cwd=tmp_path)
    result = results_of(tmp_path / "run")["cut-in"]
    assert (result["recovered"], len(result["episode"]["replans"])) == (True, 1)


@pytest.mark.parametrize(("agent", "recovered"), [("reference", 2), ("noop", 0), ("recorded", 0)])
def test_built_in_agents_on_built_in_tasks(tmp_path, agent, recovered):
    arguments = ["hold-the-plumber", "duplicate-settles-early", "--scaffold", "base"]
    done = call("backbench", "run", *arguments, "--agent", agent, "--out", tmp_path, "--json")
    summary = json.loads(done.stdout)
    assert (summary["trials"], summary["recovered"], summary["errors"]) == (2, recovered, 0)
    assert ("cannot answer" in done.stderr) == (agent == "recorded")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("hold-the-plumber --interrupt-at 1", "above 0 and below 1"),
        ("log-flood --interrupt-at 0.5", "only by tasks with messages"),
        ("hold-the-plumber --controller", "a live agent"),
        ("hold-the-plumber --every-plan", "not for tasks with messages"),
    ],
)
def test_a_choice_that_would_be_ignored_is_refused(tmp_path, arguments, cause):
    assert cause in refusal("backbench", "run", *arguments.split(), "--out", tmp_path)


def test_in_play_a_finish_is_answered_by_the_message(track, tmp_path):
    def play(*arguments):
        return json.loads(call("backbench", "play", *arguments).stdout)

    folder = tmp_path / "trial"
    assert play("start", "cut-in", "--track", track, "--out", folder)["steps_left"] == 30
    reply = play("finish", folder)
    assert (reply["recovered"], reply["news"]) == (None, [{"source": "user", "text": MESSAGE}])
    play("act", folder, json.dumps({"type": "shell", "command": TO_THE_DESK}))
    assert play("finish", folder)["recovered"]
