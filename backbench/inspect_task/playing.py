"""A sample, played by Inspect's model through the one loop."""

import threading
from functools import lru_cache

from inspect_ai.model import get_model
from inspect_ai.solver import TaskState

from backbench.inspect_task.live import in_thread, seed_of, trial_of
from backbench.inspect_task.model import InspectModel
from backbench.inspect_task.options import Options
from recovery.agent import ModelAgent
from recovery.controller import Controller
from recovery.generator import ModelGenerator
from recovery.loop import Planner, recover
from recovery.plans import Verifier
from recovery.reward import SharedRewardModel
from recovery.triage import ModelTriage
from recovery.verifiers import RandomPick, RubricJudge

_LOADING = threading.Lock()
_kept_reward_model = lru_cache(maxsize=1)(SharedRewardModel)


async def play(state: TaskState) -> None:
    trial = trial_of(state)
    options, model = trial.options, get_model()
    state.tools = []
    agent = ModelAgent(InspectModel(model, shown_in=state), options.tools, options.calling)
    generator = ModelGenerator(InspectModel(model))
    verifier = await _verifier(options, seed_of(state, options))
    controller = Controller(ModelTriage(InspectModel(model))) if options.controller else None
    planner = Planner(generator, verifier, options.plans, controller) if verifier else None
    await in_thread(lambda: recover(trial.episode, agent, trial, planner))


async def _verifier(options: Options, seed: str) -> Verifier | None:
    match options.scaffold:
        case "random":
            return RandomPick(seed)
        case "rubric":
            return RubricJudge(InspectModel(get_model(role="judge")), seed)
        case "reward":
            return await in_thread(lambda: _reward_model(options.reward_model))
    return None


def _reward_model(location: str | None) -> Verifier:
    """Loaded once for all samples."""
    with _LOADING:
        return _kept_reward_model(location)
