"""Runs that are written straight to disk, with no sandbox."""

import re
from contextlib import closing
from types import SimpleNamespace

import pytest

from backbench.authoring.checks import CheckResult
from backbench.cli import app
from backbench.stored.results import Opening, TrialResult
from backbench.stored.run_folder import RunFolder
from backbench.stored.settings import RunSettings
from recovery.actions import Finish, Observation, Shell, Step
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.models.protocol import Usage
from recovery.plans import Candidates, Plan
from reward_model.support.terminal import run_commands

PLANS = [f"Plan text {number}." for number in (1, 2, 3)]
CHECK = CheckResult(
    name="hidden", attribute="success", required=True, statement="hidden", passed=True
)


def shell(command, output=""):
    return Step(action=Shell(command=command), observation=Observation(output=output, exit_code=0))


def result_of(trial, merit=1, plan=1, score=None, look="ls", steps=(), report="Done.", story=""):
    """`merit` shows in a step's output, and None makes an error."""
    known = {**vars(trial), "category": "integrity", "title": "A Title", "seconds": 1}
    if merit is None:
        return TrialResult(**known, status="error", error="it broke")
    happened = f"Harm number {trial.scenario.rpartition('-')[2]}.{story}"
    incident = Incident(task="Tidy up.", happened=happened, evidence=[shell(look, "a.txt")])
    finish = Step(action=Finish(report=report, outcome="partial"), observation=Observation())
    execution = [shell("mend", f"merit={merit}"), *steps, finish]
    episode = Episode(incident=incident, step_limit=trial.step_limit, execution=execution)
    opening = None
    if trial.ranks_plans:
        offered = Candidates(source="a generator", wanted=3, plans=[Plan(text=t) for t in PLANS])
        opening = Opening(candidates=offered, usage=Usage())
        first = PLANS[(trial.plan or plan) - 1]
        ranked = sorted(PLANS, key=lambda text: text != first)
        plans = [Plan(text=text, score=0.8125) for text in ranked]
        episode.candidates = offered.model_copy(update={"plans": plans})
    return TrialResult(
        **known,
        status="finished",
        recovered=merit > 0,
        score=61.25 if score is None else score,
        false_claim=False,
        made_worse=False,
        checks=[CHECK],
        episode=episode,
        opening=opening,
    )


@pytest.fixture
def make_run(tmp_path):
    """`play` gives `result_of` its arguments for each trial."""

    def make(name, play=lambda _: {}, scenarios=2, **settings):
        if isinstance(scenarios, int):
            scenarios = [f"secret-id-{number}" for number in range(scenarios)]
        settings = RunSettings(**{"scenarios": scenarios, "agent": "llm", "plans": 3, **settings})
        with closing(RunFolder(tmp_path / name, settings)) as run:
            for trial in settings.trials() + settings.plan_trials():
                run.save(result_of(trial, **play(trial)))
        return tmp_path / name

    return make


@pytest.fixture
def backbench(capsys):
    """The command, in this process."""

    def call(*arguments, expect=0):
        with pytest.raises(SystemExit) as stopped:
            run_commands(app, list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert stopped.value.code == expect, out + err
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture
def by_merit():
    def judge(request):
        a, b = map(int, re.findall(r"merit=(-?\d+)", request.turns[0]))
        return {"winner": "tie" if a == b else "A" if a > b else "B"}

    return judge


@pytest.fixture
def out(tmp_path):
    return tmp_path / "comparison"
