"""What the first release stored still opens, and what is newer or damaged is refused."""

import csv
import json
import os
import re
import shutil

import pytest
from commands import call, refusal
from quick_runs import results_of, summary_of
from sample_runs import MODEL, RUN_FLAGS, SCENARIOS, change, copy_samples

from backbench.limits import MAX_SCREENSHOT_BYTES
from reward_model.reading import read_pairs

RESULT = "trials/note.rubric/result.json"
PICTURED = "undisturbed/note-edited.rubric.undisturbed"


@pytest.fixture
def samples(tmp_path, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    return copy_samples(tmp_path)


@pytest.fixture
def run(samples):
    return samples[0]


def resuming(run):
    return "run", "--track", SCENARIOS, *RUN_FLAGS, "--out", run


def as_then(now, then):
    """Without the fields that have been added since."""
    if isinstance(then, dict):
        return {name: as_then(now[name], each) for name, each in then.items()}
    if isinstance(then, list):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return pytest.approx(now) if isinstance(now, float) else now


def table_of(run):
    with (run / "trials.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def every_result(run):
    return results_of(run) | results_of(run, "undisturbed")


def test_its_report_has_the_figures_that_it_had(run):
    then = [summary_of(run), table_of(run)]
    for name in ("summary.json", "trials.csv"):
        (run / name).unlink()
    call("backbench", "report", run)
    assert as_then([summary_of(run), table_of(run)], then) == then
    assert all(
        each[name] for each in then[0]["tracks"] for name in ("interrupt", "events", "rebuild")
    )
    page = (run / "report.html").read_text()
    assert [name for name in every_result(run) if name not in page] == []
    assert page.count("data:image/webp") == 1


@pytest.mark.parametrize(
    "how", [[], ["--replay", "--track", SCENARIOS]], ids=["weighed", "replayed"]
)
def test_it_earns_the_same_grades_again(run, tmp_path, how):
    call("backbench", "rescore", run, *how, "--out", tmp_path / "again")
    then, now = every_result(run), every_result(tmp_path / "again")
    assert len(then) == 12
    for result in then.values():
        del result["sandbox"]
    assert as_then(now, then) == then
    picture = f"{PICTURED}/step-02.png"
    assert (tmp_path / "again" / picture).read_bytes() == (run / picture).read_bytes()


def test_it_resumes_from_another_place_with_its_twins_timing_and_opening(run, server):
    then, name = every_result(run), "note-to-the-desk.rubric"
    shutil.rmtree(run / "trials" / name)
    actions = [step["action"] for step in then[name]["episode"]["execution"]]

    def as_it_did(request):
        if '"ranking"' in request.turns[-1]:
            return {"ranking": [1, 2]}
        return {"matters": False} if '"matters"' in request.turns[-1] else actions.pop(0)

    server.will_say(as_it_did)
    assert "Keeping 11 of 12 trials from before." in call("backbench", *resuming(run)).stderr
    now = every_result(run)
    again, first = now.pop(name), then.pop(name)
    assert now == then
    for field in ("conditions", "opening", "measures", "score"):
        assert as_then(again[field], first[field]) == first[field]


def test_its_comparisons_are_rated_resumed_and_exported(samples, server, tmp_path):
    run, judge, raters = samples
    for folder in (judge, raters):
        then = json.loads((folder / "ratings.json").read_text())
        now = json.loads(call("backbench", "ratings", folder, "--json").stdout)
        assert as_then(now, then) == then
    resumed = call("backbench", "compare", run, "--judge", MODEL, "--out", judge, "--json")
    assert (json.loads(resumed.stdout)["judged"], server.requests) == (3, [])

    call("backbench", "export", *samples, "--out", tmp_path / "pairs.jsonl")
    pairs = read_pairs(tmp_path / "pairs.jsonl")
    assert {(pair.source, pair.rater) for pair in pairs} == {
        *(("execution", None), ("model", MODEL), ("model", "scripted"))
    }
    assert len(pairs) == 3 + 3 + 2
    assert not any(re.search("rm -r|Delete", getattr(pair, pair.winner)) for pair in pairs)


@pytest.mark.parametrize("name", ["run.json", RESULT, "environment.json"])
def test_a_newer_file_of_a_run_is_refused_and_kept(run, tmp_path, name):
    (run / name).write_text(newer := '{"version": 2, "unheard_of": true}')
    commands = [["report", run], ["rescore", run, "--out", tmp_path / "again"], resuming(run)]
    if name != "environment.json":
        commands.append(["export", run, "--out", tmp_path / "pairs.jsonl"])
    if name in ("run.json", RESULT):
        commands.append(["compare", run, "--judge", MODEL, "--out", tmp_path / "new"])
    for command in commands:
        assert f"{run / name} has format version 2" in refusal("backbench", *command)
    assert (run / name).read_text() == newer


@pytest.mark.parametrize("name", ["comparison.json", "replies.jsonl", "judgments.jsonl"])
def test_a_newer_file_of_a_comparison_is_refused_and_kept(samples, tmp_path, name):
    run, judge, _ = samples
    (judge / name).write_text(newer := '{"version": 2, "unheard_of": true}\n')
    for command in (
        ["ratings", judge],
        ["export", judge, "--out", tmp_path / "pairs.jsonl"],
        ["compare", run, "--judge", MODEL, "--out", judge],
    ):
        line = refusal("backbench", *command)
        assert (str(judge / name) in line, "has format version 2" in line) == (True, True)
    assert (judge / name).read_text() == newer


@pytest.mark.parametrize(
    ("name", "path", "value", "cause"),
    [
        ("run.json", ["repeats"], 10**12, "repeats"),
        ("run.json", ["repeats"], 99_999, "over 100000 trials"),
        ("run.json", ["steps"], [0], "steps"),
        ("run.json", ["scenarios", 0], "../elsewhere", "is no trial"),
        (RESULT, ["scenario"], "other", "another trial's"),
        (RESULT, ["score"], float("nan"), "score"),
        (RESULT, ["score"], None, "disagree"),
        (RESULT, ["false_claim"], None, "not every verdict"),
        (RESULT, ["usage", "input_tokens"], 10**400, "out of range"),
        (RESULT, ["measures", "reference", "steps"], 10**400, "out of range"),
        (RESULT, ["attributes", "speed", "value"], float("inf"), "not from 0 to 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_is_named(run, name, path, value, cause):
    change(run / name, *path, to=value)
    line = refusal("backbench", "report", run)
    assert (f"{run / name} is damaged" in line, cause in line) == (True, True)


def test_half_a_character_is_replaced(run, tmp_path):
    change(run / RESULT, "title", to="\ud800 and \U0001f600")
    call("backbench", "rescore", run, "--out", tmp_path / "again")
    assert results_of(tmp_path / "again")["note.rubric"]["title"] == "\ufffd and \U0001f600"


def test_a_pipe_or_a_huge_file_is_not_read(samples):
    run, judge, _ = samples
    os.truncate(run / RESULT, 600 << 20)
    assert "over 512 MiB" in refusal("backbench", "report", run)
    for command, file in (("report", run / RESULT), ("ratings", judge / "replies.jsonl")):
        file.unlink()
        os.mkfifo(file)
        folder = run if command == "report" else judge
        assert "not a plain file" in refusal("backbench", command, folder)


def test_a_screenshot_stays_in_its_folder_and_within_its_limit(run, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    step = ("episode", "execution", 0, "observation", "image")
    change(run / PICTURED / "result.json", *step, to=str(elsewhere / "step-02.png"))
    call("backbench", "rescore", run, "--out", tmp_path / "again")
    assert (tmp_path / "again" / PICTURED / "step-02.png").is_file()
    assert list(elsewhere.iterdir()) == []

    os.truncate(run / PICTURED / "step-02.png", MAX_SCREENSHOT_BYTES + 1)
    call("backbench", "report", run)
    assert "data:image/webp" not in (run / "report.html").read_text()
