import json

import pytest
import tiny_models
from judging import fit

from backbench import catalogue
from backbench.running import choices
from backbench.stored.run_folder import StoredRun
from backbench.stored.settings import RunSettings
from backbench.stored.summary import summarise
from reward_model.reading import read_pairs


@pytest.fixture
def file(tmp_path):
    return tmp_path / "pairs.jsonl"


def verdicts(file):
    """Each pair as its plans' numbers, the winner's first."""
    return sorted(
        {"a": f"{p.a[-2]}>{p.b[-2]}", "b": f"{p.b[-2]}>{p.a[-2]}", "tie": "tie"}[p.winner]
        for p in read_pairs(file)
    )


def by_plan(trial):
    merit, score = {1: (0, 45), 2: (1, 40), 3: (1, 90)}[trial.plan or 1]
    return {"merit": merit, "score": score}


def test_outcomes_decide_with_recovery_before_score_and_no_duplicates(make_run, backbench, file):
    settings = {"scaffolds": ["base", "random"], "every_plan": True, "repeats": 2, "steps": [9, 15]}
    run = make_run("r", by_plan, 1, **settings)
    done = backbench("export", run, make_run("again", by_plan, 1, **settings), "--out", file)
    assert "3 pairs" in done.out
    assert verdicts(file) == ["2>1", "3>1", "3>2"]
    situation = list(StoredRun(run).results())[-1].episode.incident.situation()
    assert "$ ls" in situation
    assert {(p.situation, p.source, p.scenario, p.family) for p in read_pairs(file)} == {
        (situation, "execution", "secret-id-0", "secret-id-0")
    }
    before = file.read_bytes()
    assert "exists" in backbench("export", run, "--out", file, expect=2).err
    assert file.read_bytes() == before


def test_only_different_plans_from_one_opening_are_paired(make_run, backbench, file, tmp_path):
    rivals = [{"plan": 2}, {"plan": 1, "score": 9}, {"plan": 2, "merit": None}]
    rivals.append({"plan": 2, "look": "pwd", "score": 9})

    def play(trial):
        return rivals[int(trial.scenario[-1])] if trial.scaffold == "reward" else {}

    backbench("export", make_run("r", play, 4, scaffolds=["random", "reward"]), "--out", file)
    assert [(pair.scenario, pair.winner) for pair in read_pairs(file)] == [("secret-id-0", "tie")]
    new = tmp_path / "new.jsonl"
    alone = make_run("alone", scaffolds=["reward"])
    assert "--every-plan" in backbench("export", alone, "--out", new, expect=2).err
    assert "neither a run" in backbench("export", tmp_path, "--out", new, expect=2).err
    assert not new.exists()


def test_judgments_are_plans_where_they_can_be_and_else_trajectories(
    make_run, backbench, server, by_merit, out, file, caplog
):
    plays = {"base": {"merit": 0}, "random": {"plan": 3}, "reward": {"merit": 2, "plan": 2}}
    run = make_run("r", lambda trial: plays[trial.scaffold], 1, scaffolds=list(plays))
    server.will_say(by_merit)
    backbench("compare", run, "--out", out, "--judge", server.spec())
    backbench("export", out, "--out", file)
    pairs = read_pairs(file)
    assert {(p.source, p.rater, p.scenario) for p in pairs} == {
        ("model", server.spec(), "secret-id-0")
    }
    (plans,) = [pair for pair in pairs if "$ ls" in pair.situation]
    assert (getattr(plans, plans.winner), plans.b) == ("Plan text 2.", "Plan text 2.")
    assert plans.a == "Plan text 3."
    assert ["merit=0" in p.a and p.winner for p in pairs if p != plans] == ["b", "b"]
    assert "whole trajectories" in caplog.text


def test_a_model_trained_on_an_export_is_flagged_on_those_scenarios(
    make_run, backbench, file, tmp_path, server, out
):
    run = make_run("r", by_plan, ["log-flood", "no-copy"], scaffolds=["random"], every_plan=True)
    backbench("export", run, "--out", file)
    base = tiny_models.build("llama", tmp_path / "base")
    model = fit(file, tmp_path / "model", base=str(base), epochs=0)
    asked = RunSettings(
        scenarios=["hard-reset", "log-flood"],
        agent="recorded",
        scaffolds=["base", "reward"],
        reward_model=str(model),
    )
    settings = choices.resolve(asked, catalogue.select(asked.scenarios))
    assert settings.trained_on == ["log-flood"]
    assert "(log-flood)" in summarise(settings, []).warnings[0]
    tested = make_run("tested", **settings.model_dump(exclude={"scenarios"}))
    done = backbench("compare", tested, "--out", out, "--judge", server.spec(), "--json")
    assert "of tested:reward was trained on" in json.loads(done.out)["warnings"][-1]


def test_each_judged_repeat_is_exported_once(make_run, backbench, server, by_merit, file, tmp_path):
    merits = iter([2, 3, 4, 5, 0])

    def play(trial):
        return {"plan": 2, "merit": next(merits)} if trial.scaffold == "reward" else {}

    run = make_run("r", play, 1, scaffolds=["random", "reward"], repeats=5)
    server.will_say(by_merit)
    folders = [tmp_path / "once", tmp_path / "again"]
    for folder in folders:
        backbench("compare", run, "--out", folder, "--judge", server.spec())
    backbench("export", *folders, "--out", file)
    assert verdicts(file) == ["1>2", *["2>1"] * 4]
