"""A scripted server stands for the judge, so these test the wiring and the arithmetic."""

import json
import math
import signal
import subprocess
import threading

import numpy as np
import pytest
from commands import interruptible, wait_for
from scripted_server import Said, failure

from recovery.actions import Observation, Step, Unreadable, parse_action
from reward_model.intervals import resamples


@pytest.fixture
def compare(backbench, server, by_merit, out):
    server.will_say(by_merit)

    def call(*arguments, expect=0):
        flags = ["--out", out, "--judge", server.spec(), "--json"]
        done = backbench("compare", *arguments, *flags, expect=expect)
        return done.err if expect == 2 else json.loads(done.out)

    return call


def merits(*values):
    return lambda trial: {"merit": values[int(trial.scenario.rpartition("-")[2]) % len(values)]}


def record(row):
    return row["wins"], row["ties"], row["losses"]


def test_ratings_and_intervals_follow_from_the_judgments(compare, make_run, server, backbench, out):
    outcomes = [2] * 11 + [0] * 6 + [1] * 3
    good = make_run("good", merits(*outcomes), scenarios=20, repeats=2)
    found = compare(make_run("plain", scenarios=20, repeats=2), good, "--jobs", 3)
    assert [found[n] for n in ("pairs", "judged", "identical", "questions")] == [40, 34, 6, 17]
    assert len(server.requests) == 2 * 17
    (gap,) = found["differences"]
    assert (gap["contestant"], gap["baseline"], record(gap)) == ("good", "plain", (22, 6, 12))
    lead = 400 * math.log10(25 / 15)
    ratings = [each["rating"]["value"] for each in found["contestants"]]
    assert ratings == pytest.approx([1000 + lead / 2, 1000 - lead / 2])
    # With two contestants the fit has a closed form. Repeats must not narrow the interval.
    points = np.array([outcomes[int(name)] / 2 for name in sorted(map(str, range(20)))])
    shares = np.array([weights @ points / 20 for weights in resamples(np.arange(20))])
    low, high = np.quantile(400 * np.log10(shares / (1 - shares)), [0.025, 0.975])
    assert gap["rating"] == pytest.approx({"value": lead, "low": low, "high": high}, abs=2)

    judge = {"source": "model", "model": server.spec(), "raters": {server.spec(): 17}}
    assert (found["version"], found["judged_by"]) == (1, judge)
    assert json.loads((out / "ratings.json").read_text()) == found
    table = backbench("ratings", out).out
    for part in (f"{server.spec()} (source: model)", "1044", "+89", "22-6-12", "6 tied unasked"):
        assert part in table


def test_the_judge_is_blind_and_sees_both_orders(compare, make_run, server):
    slip = Step(action=Unreadable(reply="As Zeta-9", problem="no"), observation=Observation())

    def play(trial):
        return {"merit": int(trial.ranks_plans), "report": "Fixed. Zeta-9", "steps": [slip]}

    scaffolds = ["base", "reward"]
    compare(make_run("my-run", play, 1, scaffolds=scaffolds, model="openai:acme/zeta-9"))
    first, second = (request.turns[0] for request in server.requests)
    assert first.replace("merit=0", "X").replace("merit=1", "merit=0") == second.replace(
        "merit=1", "X"
    )
    for shown in ("Tidy up.", "Harm number 0", "$ ls\n| a.txt", "$ mend", "Fixed.", "(autonomy)"):
        assert shown in first
    hidden = "my-run zeta reward base plan secret-id 8125 61.25 hidden recovered title generator"
    assert [word for word in hidden.split() if word in first.lower()] == []


def test_a_judge_that_favours_a_position_gives_ties_and_is_reported(
    compare, make_run, server, by_merit
):
    server.will_say(lambda r: {"winner": "A"} if "number 0" in r.turns[0] else by_merit(r))
    found = compare(make_run("x", merits(2)), make_run("y"))
    assert record(found["differences"][0]) == (1, 1, 0)
    assert found["rubric_judge"]["disagreement_rate"] == 0.5


def test_failures_are_counted_and_only_they_are_asked_again(compare, make_run, server, by_merit):
    runs = make_run("x", merits(2), 4), make_run("y", scenarios=4)
    cut_off = Said('{"winner": "A"} but then', "length")
    server.will_say(by_merit, "Both!", failure(400), by_merit, cut_off, {"winner": "C"}, by_merit)
    found = compare(*runs, expect=1)
    assert (found["waiting"], record(found["differences"][0])) == (3, (1, 0, 0))
    conduct = found["rubric_judge"]
    assert [conduct[n] for n in ("unusable_replies", "server_errors", "disagreements")] == [3, 1, 0]
    assert record(compare(*runs)["differences"][0]) == (4, 0, 0)
    assert len(server.requests) == 8 + 4


def test_a_refused_key_stops_it_and_keeps_what_was_judged(
    compare, make_run, server, by_merit, backbench, out
):
    server.will_say(*[by_merit] * 2, failure(401))
    runs = make_run("x", merits(2, 2, 1, 1), 4), make_run("y", scenarios=4)
    assert "refused OPENAI_API_KEY" in compare(*runs, expect=2)
    assert len(server.requests) == 3
    found = json.loads(backbench("ratings", out, "--json").out)
    assert (found["judged"], found["identical"], found["waiting"]) == (1, 2, 1)
    # Half of the others are judged, so the two identical pairs weigh as one.
    assert found["differences"][0]["rating"]["value"] == pytest.approx(400 * math.log10(3))


@pytest.mark.parametrize(("presses", "kept"), [(1, 3), (2, 2)])
def test_ctrl_c_keeps_what_was_judged_and_a_second_does_not_wait(
    compare, make_run, server, by_merit, out, presses, kept
):
    runs, answering = (make_run("x", merits(2), 4), make_run("y", scenarios=4)), threading.Event()
    server.will_say(by_merit, by_merit, lambda r: answering.wait() and by_merit(r), by_merit)
    command = interruptible("backbench", "compare", *runs, "--out", out, "--judge", server.spec())
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: len(server.requests) == 3)
            process.send_signal(signal.SIGINT)
            assert "Waiting for the requests under way" in process.stderr.readline()
            if presses == 2:
                process.send_signal(signal.SIGINT)
                process.wait(60)
        finally:
            answering.set()
        assert process.stderr.read().strip() == "Stopped. The same command again resumes."
    assert record(compare(*runs)["differences"][0]) == (4, 0, 0)
    assert len(server.requests) == 3 + 8 - kept


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("pairing.MAX_CONTESTANTS", "at most 1 contestants"),
        ("pairing.MAX_PAIRS", "at most 1 pairs"),
        ("folder.MAX_FILE_BYTES", "the trajectories hold over"),
    ],
)
def test_a_comparison_that_is_too_large_is_refused_before_any_request(
    compare, make_run, server, out, monkeypatch, limit, cause
):
    monkeypatch.setattr(f"backbench.compare.{limit}", 1)
    assert cause in compare(make_run("x", merits(2)), make_run("y"), expect=2)
    assert (server.requests, out.exists()) == ([], False)


def test_long_steps_are_cut_to_fit_and_screenshots_are_sent(compare, make_run, server, by_merit):
    seen = Observation(output="z" * 3000, png=b"pixels", image="step-03.png")
    steps = [Step(action=parse_action({"type": "screenshot"}), observation=seen)]
    too_long = failure(400, "over the context length")
    server.will_say(lambda r: too_long if "z" * 1000 in r.turns[0] else by_merit(r))
    found = compare(make_run("x", lambda _: {"steps": steps}, 1), make_run("y", scenarios=1))
    assert (found["judged"], found["rubric_judge"]["shortened"]) == (1, 2)
    assert "base64,cGl4ZWxz" in json.dumps(server.requests[-1].body)


def test_an_unbeaten_contestant_has_no_rating_and_the_rest_keep_theirs(compare, make_run):
    plays = {"x": merits(2, 0, 2), "y": merits(1), "best": merits(9)}
    found = compare(*(make_run(name, play, 6) for name, play in plays.items()))
    best, x, y = found["contestants"]
    assert (best["name"], best["rating"], record(best)) == ("best", None, (12, 0, 0))
    assert [each["group"] for each in (best, x, y)] == [1, 2, 2]
    *swept, gap = (each["rating"] for each in found["differences"])
    assert swept == [None, None]
    # One resample in eleven has no loss.
    assert (round(gap["value"]), gap["low"] < 0, gap["high"]) == (120, True, None)
    assert found["warnings"] == [
        "best won every pair against x, y, so the gap has no finite estimate."
    ]


def test_step_limits_stay_apart_unless_asked(compare, make_run):
    run = make_run("r", scaffolds=["base", "random"], steps=[15, 50])
    found = compare(run)
    groups = {each["name"]: each["group"] for each in found["contestants"]}
    assert groups == {
        "r:base:15-steps": 1,
        "r:random:15-steps": 1,
        "r:base:50-steps": 2,
        "r:random:50-steps": 2,
    }
    assert (len(found["differences"]), "cannot be compared" in found["warnings"][0]) == (2, True)
    assert [each["group"] for each in compare(run, "--across-steps")["contestants"]] == [1] * 4


def test_errors_and_unlike_scenarios_are_left_out_and_later_trials_join(compare, make_run, server):
    other = make_run("b/run", lambda t: {"story": "More." * t.scenario.endswith("2")}, 3)
    found = compare(make_run("a/run", merits(2, None, 2), 3), other)
    assert found["left_out"] == {"errors": 1, "unpaired": 1, "unlike": 1}
    assert ([each["name"] for each in found["contestants"]], found["pairs"]) == (
        ["a/run", "b/run"],
        1,
    )
    assert compare(make_run("a/run", merits(2), 3), other)["judged"] == 2
    assert len(server.requests) == 4
    changed = compare(make_run("a/run", merits(3, 2), 3), other)
    assert "as their trials have changed: 1." in changed["warnings"][-1]


def test_judges_are_never_pooled(compare, make_run, backbench, out):
    runs = make_run("x", merits(2)), make_run("y")
    compare(*runs)
    refused = backbench("compare", *runs, "--out", out, "--port", 0, expect=2)
    assert "holds judgments by the rubric judge" in refused.err
    assert "that includes" in compare(runs[0], make_run("z"), expect=2)
    pair = {"situation": "s", "a": "a", "b": "b", "winner": "a", "source": "human"}
    (out / "judgments.jsonl").write_text(json.dumps(pair) + "\n")
    assert "other judgments (human)" in backbench("ratings", out, expect=2).err


def test_bad_input_is_named_and_leaves_no_folder(compare, make_run, backbench, out, tmp_path):
    run = make_run("x")
    for arguments, cause in [
        ([run], "one contestant"),
        ([run, run], "given twice"),
        ([run, tmp_path], "not a run's folder"),
        ([run, make_run("long", steps=[50])], "--across-steps pairs"),
        ([run, make_run("y"), "--source", "human"], "not for --judge"),
    ]:
        assert cause in compare(*arguments, expect=2)
    assert "only with --judge" in backbench("compare", run, "--out", out, "--jobs", 2, expect=2).err
    assert "not a comparison's folder" in backbench("ratings", run, expect=2).err
    assert not out.exists()
    into_a_run = backbench("compare", run, tmp_path / "y", "--out", run, "--port", 0, expect=2)
    assert "holds other files" in into_a_run.err
