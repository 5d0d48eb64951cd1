"""From runs to contestants, and to the pairs of their trajectories."""

import math
import os
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from backbench.compare.blinding import BlindTrial
from backbench.compare.plans import followed_plan
from backbench.compare.records import (
    Comparison,
    Contestant,
    Judge,
    LeftOut,
    Trajectory,
    question_about,
)
from backbench.limits import MAX_CONTESTANTS, MAX_PAIRS
from backbench.stored.run_folder import StoredRun
from backbench.stored.settings import Scaffold
from reward_model.annotation.questions import Question
from reward_model.support.errors import InputError


@dataclass(frozen=True)
class Pairing:
    comparison: Comparison
    # By their accounts.
    trials: dict[str, BlindTrial]


def pair_up(paths: Sequence[Path], judge: Judge, out: Path, *, across_steps: bool) -> Pairing:
    runs = _named_runs(paths)
    several_limits = len({steps for run in runs.values() for steps in run.settings.steps}) > 1
    contestants: list[Contestant] = []
    trajectories: list[Trajectory] = []
    trials, left_out = {}, LeftOut()
    rounds: dict[object, list[int]] = defaultdict(list)
    for name, run in runs.items():
        arms = _arms(name, run, out, several_limits=several_limits)
        contestants += arms.values()
        if len(contestants) > MAX_CONTESTANTS:
            raise InputError(f"a comparison has at most {MAX_CONTESTANTS} contestants")
        for assignment in run.settings.trials():
            if (result := run.result_of(assignment)) is None:
                continue
            if result.status == "error" or result.episode is None:
                left_out.errors += 1
                continue
            trial = BlindTrial(run, result, result.episode)
            trajectory = _trajectory(arms[assignment.scaffold, assignment.step_limit], trial)
            limit = None if across_steps else assignment.step_limit
            rounds[assignment.scenario, assignment.repeat, limit].append(len(trajectories))
            trajectories.append(trajectory)
            trials[trajectory.account] = trial
    if len(contestants) < 2:
        raise InputError("there is one contestant; give another run, or one with several scaffolds")
    if sum(math.comb(len(places), 2) for places in rounds.values()) > MAX_PAIRS:
        raise InputError(f"a comparison has at most {MAX_PAIRS:,} pairs; give fewer runs")
    met = [pair for places in rounds.values() for pair in combinations(places, 2)]
    pairs = [(a, b) for a, b in met if trajectories[a].situation == trajectories[b].situation]
    left_out.unlike = len(met) - len(pairs)
    left_out.unpaired = sum(len(places) == 1 for places in rounds.values())
    if not pairs:
        hint = "; --across-steps pairs unlike step limits" * (several_limits and not across_steps)
        raise InputError(f"no two contestants have a graded trial of the same scenario{hint}")
    comparison = Comparison(
        judge=judge,
        across_steps=across_steps,
        contestants=contestants,
        left_out=left_out,
        pairs=pairs,
        trajectories=trajectories,
    )
    return Pairing(comparison, trials)


def questions_of(comparison: Comparison) -> list[Question]:
    """Each once, and one from every scenario before a second from any."""
    asked = (question_about(a, b) for a, b in comparison.sides())
    distinct = {question.key: question for question in asked if question}
    questions = [distinct[key] for key in sorted(distinct)]
    random.Random(0).shuffle(questions)
    seen: Counter[str | None] = Counter()
    turns = {}
    for question in questions:
        turns[question.key] = seen[question.scenario]
        seen[question.scenario] += 1
    return sorted(questions, key=lambda question: turns[question.key])


def _named_runs(paths: Sequence[Path]) -> dict[str, StoredRun]:
    """By their folders' names, with as many parent folders as tell them apart."""
    full = [path.resolve() for path in paths]
    if twice := [path for path, count in Counter(full).items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice")
    depth = 1
    while len(set(names := [str(Path(*path.parts[-depth:])) for path in full])) < len(full):
        depth += 1
    return dict(zip(names, map(StoredRun, paths), strict=True))


def _arms(
    name: str, run: StoredRun, out: Path, *, several_limits: bool
) -> dict[tuple[Scaffold | None, int], Contestant]:
    settings = run.settings
    return {
        (scaffold, steps): Contestant(
            name=name + f":{scaffold}" * bool(scaffold) + f":{steps}-steps" * several_limits,
            run=os.path.relpath(run.path.resolve(), out.resolve()),
            scaffold=scaffold,
            step_limit=steps,
            provenance=settings.provenance(),
            trained_on=settings.trained_on if scaffold == "reward" else [],
        )
        for scaffold, steps in ((trial.scaffold, trial.step_limit) for trial in settings.trials())
    }


def _trajectory(contestant: Contestant, trial: BlindTrial) -> Trajectory:
    return Trajectory(
        contestant=contestant.name,
        scenario=trial.result.scenario,
        category=trial.result.category,
        situation=trial.situation,
        account=trial.account(),
        screenshots=list(trial.screenshots.values()),
        plan=followed_plan(trial.result),
    )
