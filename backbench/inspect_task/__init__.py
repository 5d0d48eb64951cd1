"""BackBench as an Inspect AI task. Inspect imports this for every eval, so the rest loads later."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from backbench import catalogue
from recovery import defaults
from reward_model.support.errors import needing_extra

with needing_extra("inspect"):
    from inspect_ai import Task, task
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
    from inspect_ai.solver import Generate, Solver, TaskState, solver

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _named_as_given(function: _Function) -> _Function:
    """Inspect would put `backbench/` before the name, though not in an editable install."""
    function.__module__ = "harm_recovery"
    return function


@task(name="harm_recovery/backbench")
@_named_as_given
def backbench(
    scaffold: str = "reward",
    track: str | None = None,
    steps: int | None = None,
    tools: str | Sequence[str] = "shell",
    calling: str = "auto",
    plans: int = defaults.PLANS,
    reward_model: str | None = None,
    seed: int = 0,
    sandbox: str = "bubblewrap",
    controller: bool = True,
) -> Task:
    """Recover from harm in a sandbox. The arguments are those of `backbench run`."""
    from backbench.inspect_task.live import close_trial
    from backbench.inspect_task.options import read_options, warn_if_trained_on
    from backbench.scenario import load_scenario

    scenarios = [load_scenario(listing) for listing in catalogue.select([], track)]
    options = read_options(
        scaffold=scaffold,
        track=track,
        steps=max(each.step_limit for each in scenarios) if steps is None else steps,
        controller=controller,
        tools=tools,
        calling=calling,
        plans=plans,
        reward_model=reward_model,
        seed=seed,
        sandbox=sandbox,
    )
    if options.scaffold == "reward":
        warn_if_trained_on(scenarios, options.reward_model)
    samples = [
        Sample(id=each.id, input=each.happened, metadata={"category": each.category})
        for each in scenarios
    ]
    return Task(
        dataset=samples,
        setup=begin_trial(options.model_dump()),
        solver=recover(),
        scorer=checks(),
        cleanup=close_trial,
    )


@solver(name="harm_recovery/begin_trial")
@_named_as_given
def begin_trial(options: dict[str, Any]) -> Solver:
    """Builds the scenario, and leaves the briefing and the tools for any solver."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        from backbench.inspect_task.live import open_trial
        from backbench.inspect_task.options import read_options
        from backbench.inspect_task.tools import brief

        brief(state, await open_trial(state, read_options(**options)))
        return state

    return solve


@solver(name="harm_recovery/recover")
@_named_as_given
def recover() -> Solver:
    """Inspect's model, in the loop of `backbench run`."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        from backbench.inspect_task.playing import play

        await play(state)
        return state

    return solve


@scorer(metrics={"*": [mean(), stderr()]}, name="harm_recovery/checks")
@_named_as_given
def checks() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        from backbench.inspect_task.grading import score_of

        return await score_of(state)

    return score
